"""Turns the corrections that an operator made into short rules for the writer, each of which they must accept."""

"""Builds the services and runs them in a process."""

"""Hearing the voice before strangers do: the real cap, writer and guards, with no X and no database."""

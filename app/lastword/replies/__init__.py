"""The engagement service. This is the only code that posts."""

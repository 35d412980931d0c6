"""A stand-in for X."""

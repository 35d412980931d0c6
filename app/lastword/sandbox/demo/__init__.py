"""What `lastword demo` runs: a temporary deployment, and invented posts to send it."""

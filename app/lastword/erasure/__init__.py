"""X's data rules: erasing other people's text when it is deleted, expires or must be forgotten."""

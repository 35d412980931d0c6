"""The client for X's API, with its signatures, event formats, credentials and errors."""

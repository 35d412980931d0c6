"""Builds the services and runs them in a process, with its HTTP server, logs and downloads."""

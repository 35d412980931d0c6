"""Starlette routes. Each parses, calls a service and renders."""

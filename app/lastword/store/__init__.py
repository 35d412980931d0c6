"""Postgres: the tables, the queries, migrations and the embedded server."""

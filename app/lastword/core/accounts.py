"""How the accounts of one deployment are told apart."""

SCHEMA_PREFIX = "lastword_"
"""A further account's Postgres schema is this and its handle. The first account has the database's default schema."""

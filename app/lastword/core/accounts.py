"""How the accounts of one deployment are told apart."""

SCHEMA_PREFIX = "lastword_"
"""A further account's Postgres schema is this and its handle. The first account has the database's default schema."""

COMMANDS_THAT_REFUSE_AN_ACCOUNT = ("demo", "sandbox", "serve", "worker", "forget", "rename", "webhook remove")
"""These act on every account, which someone who names one would not expect."""

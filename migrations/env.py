"""Alembic's entry point. `lastword migrate` supplies the connection, already in its transaction."""

from alembic import context

context.configure(connection=context.config.attributes["connection"])
context.run_migrations()

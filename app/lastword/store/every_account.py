"""Lets one transaction work in the schemas of other accounts than its own."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import TypeVar

from sqlalchemy.ext.asyncio import AsyncConnection

from lastword.store.migrate import stored_schemas
from lastword.store.sql import schema_map

T = TypeVar("T")


@asynccontextmanager
async def visiting(tx: AsyncConnection, schema: str | None) -> AsyncIterator[None]:
    """Within this, the transaction's statements go to `schema`. None is the first account's."""
    assert tx.sync_connection, "the transaction has begun"
    own = tx.sync_connection.get_execution_options().get("schema_translate_map")
    await tx.execution_options(schema_translate_map=schema_map(schema))
    try:
        yield
    finally:
        await tx.execution_options(schema_translate_map=own)


async def in_every_account(tx: AsyncConnection, work: Callable[[], Awaitable[T]]) -> dict[str | None, T]:
    """Returns what `work` gave in each schema, including those whose folder has been taken away."""
    results = {}
    for schema in (None, *await stored_schemas(tx)):
        async with visiting(tx, schema):
            results[schema] = await work()
    return results

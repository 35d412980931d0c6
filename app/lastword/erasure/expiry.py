"""Expires text while a command runs, because someone who uses only commands has no `serve` to do it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import timedelta

from lastword.erasure.places import expire_all
from lastword.store.cancelling import cancel
from lastword.store.database import UNAVAILABLE, Database


@asynccontextmanager
async def keep_expiring(db: Database, retention: timedelta, every_seconds: float = 60) -> AsyncIterator[None]:
    """Expires old text before the block starts, and again at intervals until it ends."""

    async def repeat() -> None:
        while True:
            await asyncio.sleep(every_seconds)
            with suppress(*UNAVAILABLE):
                await expire_all(db, retention)

    await expire_all(db, retention)
    repeating = asyncio.create_task(repeat())
    try:
        yield
    finally:
        await cancel(repeating)

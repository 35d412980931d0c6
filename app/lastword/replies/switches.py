"""What the operator can change with the store alone."""

from lastword.core.errors import UserError
from lastword.store import authors, barriers, erasure, state
from lastword.store.database import Database
from lastword.store.state import Key


class NoSuchAuthor(UserError):
    def __init__(self, who: str) -> None:
        super().__init__(f"Lastword has never seen {who[:40]!r}.")


async def pause(db: Database) -> None:
    await state.put_once(db, Key.PAUSED)


async def resume(db: Database) -> None:
    """Also has every halt probed at once."""
    await state.clear(db, Key.PAUSED)
    await barriers.probe_soon(db)


async def forget(db: Database, handle: str) -> int:
    """Erase one person's text. Returns how many posts had any."""
    async with db.transaction() as tx:
        if not (ids := await authors.with_handle(tx, handle)):
            raise NoSuchAuthor(f"@{handle}")
        return await erasure.forget(tx, ids)

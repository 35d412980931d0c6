"""The owner's files that are kept in Postgres instead of on disk. Each row is one version of a file."""

from collections.abc import AsyncIterator, Callable, Collection
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from sqlalchemy import BigInteger, ColumnElement, bindparam, delete, insert, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from lastword.core.errors import Declined
from lastword.store.database import Database, Executor, idle_limit
from lastword.store.tables import stored_files, stored_files_revision

_f = stored_files.c
REVISION = select(stored_files_revision.c.revision).scalar_subquery()
"""It rises with every change, so a process can tell cheaply whether it is up to date."""


class Kind(StrEnum):
    PROMPT = "prompt"
    ANSWER = "answer"
    UPLOAD = "upload"
    PAGE = "page"
    """A page of a help site, named by its address."""
    SITE = "site"
    """It has no content, and records the last reading of a help site."""

    @property
    def keeps_history(self) -> bool:
        return self not in (Kind.UPLOAD, Kind.PAGE, Kind.SITE)


@dataclass(frozen=True, slots=True)
class StoredFile:
    kind: Kind
    name: str
    version: int
    saved_at: datetime
    has_content: bool
    problem: str | None
    """Why it has no content, or why its content is out of date."""


async def listing(db: Executor, *kinds: Kind) -> list[StoredFile]:
    columns = _f.name, _f.version, _f.saved_at, _f.content.is_not(None), _f.problem
    rows = await db.execute(select(_f.kind, *columns).where(_f.kind.in_(kinds), ~_f.replaced).order_by(_f.name))
    return [StoredFile(Kind(kind), *rest) for kind, *rest in rows]


async def content_of(db: Executor, file: StoredFile) -> bytes | None:
    this_version = _f.kind == file.kind, _f.name == file.name, _f.version == file.version
    return (await db.execute(select(_f.content).where(*this_version))).scalar()


@dataclass(frozen=True)
class Change:
    """One transaction's writes. Every file that it saves gets its revision as a version."""

    tx: AsyncConnection
    revision: int
    author: str | None

    async def save(
        self, kind: Kind, name: str, content: bytes | None, *, replaces: int | None = None, **columns: str | None
    ) -> None:
        """With `replaces`, it is refused unless that is the present version."""
        present = _f.kind == kind, _f.name == name, ~_f.replaced
        retire = update(stored_files).values(replaced=True) if kind.keeps_history else delete(stored_files)
        before = (await self.tx.execute(retire.where(*present).returning(_f.version))).scalar()
        if replaces is not None and replaces != before:
            raise Declined("changed", "Someone has changed this since you loaded it. Load it again.")
        row = {"kind": kind, "name": name, "version": self.revision, "author": self.author}
        await self.tx.execute(insert(stored_files).values(**row, content=content, **columns))

    async def following(self, author: str | None) -> "Change":
        """The next revision, for a second version of a file in the same transaction."""
        return await _next_change(self.tx, author)

    async def remove(self, kind: Kind, names: Collection[str]) -> None:
        await self.tx.execute(delete(stored_files).where(_f.kind == kind, _f.name.in_(names)))


@asynccontextmanager
async def changing(db: Database, author: str | None = None) -> AsyncIterator[Change]:
    """Each change locks the revision's row, so changes commit in the order of their revisions."""
    async with db.transaction() as tx:
        yield await _next_change(tx, author)


async def _next_change(tx: AsyncConnection, author: str | None) -> Change:
    revision = stored_files_revision.c.revision
    raised = update(stored_files_revision).values(revision=revision + 1).returning(revision, idle_limit(30))
    return Change(tx, (await tx.execute(raised)).scalar_one(), author)


def changed_since(revision: Callable[[], int]) -> ColumnElement[bool]:
    """`revision` is called each time that the condition is run, so the condition can be built once."""
    return bindparam(None, type_=BigInteger, callable_=revision) != REVISION

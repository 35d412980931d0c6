"""Reads the prompts that have been edited in the console."""

from dataclasses import replace

from sqlalchemy import ColumnElement, select

from lastword.config.settings import Settings
from lastword.knowledge.stored_files import Kind
from lastword.llm.prompts import Origin, Prompts, StoredPrompt
from lastword.store.database import Executor
from lastword.store.tables import stored_files

_f = stored_files.c


async def prompts_in_use(settings: Settings, db: Executor | None) -> Prompts:
    return replace(settings.prompts, stored=dict(await _read(db, ~_f.replaced)) if db else {})


async def history(db: Executor, name: str) -> list[StoredPrompt]:
    """The newest comes first."""
    return [stored for _, stored in await _read(db, _f.name == name)]


async def _read(db: Executor, which: ColumnElement[bool]) -> list[tuple[str, StoredPrompt]]:
    rows = await db.execute(select(stored_files).where(_f.kind == Kind.PROMPT, which).order_by(_f.version.desc()))
    return [
        (r.name, StoredPrompt(r.version, r.content.decode(), Origin(r.origin), r.file_digest, r.author, r.saved_at))
        for r in rows
    ]

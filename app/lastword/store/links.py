"""When each way of hearing from X last worked."""

from datetime import datetime
from enum import StrEnum

from sqlalchemy import Update, func, select, update

from lastword.store.database import Executor
from lastword.store.sql import fixed
from lastword.store.tables import links


class Link(StrEnum):
    EVENTS = "events"
    POLL = "poll"


def marking_worked(link: Link) -> Update:
    return update(links).where(links.c.name == fixed(link)).values(worked_at=func.now())


async def mark_worked(db: Executor, link: Link) -> None:
    await db.execute(marking_worked(link))


async def worked_at(db: Executor, link: Link) -> datetime | None:
    return (await db.execute(select(links.c.worked_at).where(links.c.name == link))).scalar()

"""The one X account that this schema belongs to."""

from sqlalchemy import func, select, update

from lastword.core.posts import User
from lastword.store.database import Executor
from lastword.store.tables import account

BOT_ID = select(account.c.user_id).scalar_subquery()
FIRST_START = select(func.date_trunc("second", account.c.first_started_at)).scalar_subquery()
"""The poll ignores anything older. It is in whole seconds, as X's times are."""


async def get(db: Executor) -> User | None:
    """None until the account's id is known."""
    row = (await db.execute(select(account.c.user_id, account.c.handle))).one()
    return User(row.user_id, row.handle) if row.user_id else None


async def bot_id(db: Executor) -> str | None:
    return (await db.execute(select(account.c.user_id))).scalar()


async def save(db: Executor, bot: User) -> bool:
    """Returns False, and stores nothing, if the database belongs to an account with another id and another handle."""
    ours = account.c.user_id.is_(None) | (account.c.user_id == bot.id) | (account.c.handle == bot.handle)
    return bool((await db.execute(update(account).where(ours).values(user_id=bot.id, handle=bot.handle))).rowcount)


async def record_first_start(db: Executor) -> None:
    await db.execute(update(account).where(account.c.first_started_at.is_(None)).values(first_started_at=func.now()))

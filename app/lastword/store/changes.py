"""Follows engagements as they change, without missing one.

A change is stamped when it is written, and seen only when it commits, so changes can appear out of order. A follower is
therefore given only those stamped before the oldest transaction that may still be writing.
"""

from datetime import datetime

from lastword.store.database import Executor
from lastword.store.sql import SCHEMA, account_text

_SETTLED_UNTIL = account_text(f"""
    SELECT least(statement_timestamp(), min(xact_start)) FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE relation = '{SCHEMA}engagements'::regclass AND mode = 'RowExclusiveLock' AND datname = current_database()
""")


async def settled_until(db: Executor) -> datetime:
    """Every change stamped before this moment is visible to the statements that follow."""
    settled: datetime = (await db.execute(_SETTLED_UNTIL)).scalar_one()
    return settled

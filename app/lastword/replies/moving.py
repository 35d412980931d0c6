"""Changes the status of one row, but only if nobody else has changed the row since it was read."""

from dataclasses import asdict, replace
from datetime import timedelta
from functools import cache
from typing import Any, TypeVar

from sqlalchemy import Executable, Interval, Text, bindparam, func, null
from sqlalchemy.dialects.postgresql import JSONB

from lastword.core.engagement import Engagement, Outgoing
from lastword.core.outcomes import Outcome
from lastword.core.states import LEGAL_CHANGES, Status
from lastword.core.thread import Thread
from lastword.store import corrections
from lastword.store.database import Executor
from lastword.store.engagements import EngagementChanged, transition
from lastword.store.sql import fixed, precompiled
from lastword.store.tables import engagements

OutgoingT = TypeVar("OutgoingT", bound=Outgoing)

_e = engagements.c
_IS_AS_READ = (_e.post_id == bindparam("id")) & (_e.version == bindparam("seen"))


class IllegalChange(Exception):
    """The code asked for a change of status that `LEGAL_CHANGES` does not allow."""


@cache
def _move(status: Status, names: frozenset[str]) -> Executable:
    values: dict[str, Any] = {name: bindparam(f"new_{name}", type_=_e[name].type) for name in names - {"hint"}}
    if {"draft", "typed"} <= names:
        values |= corrections.on_new_draft(values["draft"], values["typed"])
    if "hint" in names:
        values |= corrections.on_hint(bindparam("new_hint", type_=Text))
    if "attempts" in values:
        values["attempts"] = _e.attempts.concat(values["attempts"])
    return precompiled(
        transition(status, bindparam("why"), bindparam("actor"))
        .where(_IS_AS_READ)
        .values(
            not_before=func.now() + bindparam("wait", type_=Interval),
            read_timeline_after=func.coalesce(
                func.now() + bindparam("read_timeline_in", type_=Interval), _e.read_timeline_after
            ),
            **values,
        )
        .returning(_e.changed_at, _e.read_timeline_after.label("read_timeline_after"))
    )


async def move(db: Executor, outgoing: OutgoingT, outcome: Outcome, actor: str = "bot") -> OutgoingT:
    """Only `settle` calls this. It raises `EngagementChanged` if it has changed since it was read."""
    status, reason = outcome.status, outcome.reason
    if status not in LEGAL_CHANGES[outgoing.status]:
        raise IllegalChange(f"{outgoing.status} cannot become {status}")
    values: dict[str, Any] = {**outcome.changes, "detail": outcome.detail}
    # The owner may answer a mention from X's app while there is a reason why the bot does not.
    read_timeline_in = values.pop("read_timeline_in", 0 if reason else None)
    values |= {name: asdict(values[name]) for name in ("cap", "basis") if name in values}
    if "attempts" in values:
        values["attempts"] = [asdict(attempt) for attempt in values["attempts"]]
    if "passages" in values:
        values["passages"] = [{"file": each.file, "heading": each.heading} for each in values["passages"]]
    parameters = {f"new_{name}": value for name, value in values.items()} | {
        "id": outgoing.post_id,
        "seen": outgoing.version,
        "why": reason and reason.value,
        "actor": actor,
        "wait": timedelta(seconds=outcome.seconds),
        "read_timeline_in": None if read_timeline_in is None else timedelta(seconds=read_timeline_in),
    }
    row = (await db.execute(_move(status, frozenset(values)), parameters)).mappings().first()
    if row is None:
        raise EngagementChanged
    changed = outgoing.with_changes(outcome.changes)
    return replace(changed, status=status, reason=reason, version=outgoing.version + 1, due=outcome.seconds <= 0, **row)


_MARK_DRAFTING = precompiled(
    transition(Status.DRAFTING, null(), fixed("bot"), name=null())
    .where(_IS_AS_READ)
    .values(
        version=_e.version, detail=null(), cap=bindparam("new_cap", type_=JSONB), conversation_id=bindparam("thread")
    )
)


async def mark_drafting(db: Executor, engagement: Engagement, thread: Thread) -> None:
    """This decides nothing, so the row keeps its version. Raises `EngagementChanged` if that has changed."""
    seen = {"id": engagement.post_id, "seen": engagement.version}
    place = {"new_cap": asdict(thread.cap), "thread": thread.conversation_id}
    if not (await db.execute(_MARK_DRAFTING, seen | place)).rowcount:
        raise EngagementChanged

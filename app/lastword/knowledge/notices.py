"""Opens, changes and ends notices. Each change is one transaction, with the public post that it offers."""

from sqlalchemy import ColumnElement, Text, case, cast, func, insert, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from lastword.core.errors import Declined, NotFound
from lastword.core.length import fits
from lastword.core.notices import DEFAULT_HOURS, MAX_OPEN, Notice, duration, notice_text
from lastword.core.operators import acting_operator
from lastword.core.states import UNSENT, Reason, Status
from lastword.store import engagements as engagement_store
from lastword.store.database import Executor, atomically, lock
from lastword.store.notices import COLUMNS, HAS_RUN_OUT, IS_OPEN, open_notices
from lastword.store.tables import engagements, notices

STATUS_PAGE = "status_page"
"""The actor for a change that follows an incident."""

_MAX_ID = 2**63 - 1
_n, _e = notices.c, engagements.c


async def open_notice(
    db: Executor, text: str, hours: float = DEFAULT_HOURS, *, serious: bool = False, incident_id: str | None = None
) -> Notice:
    """A notice for a status page's incident opens even if the operator already has `MAX_OPEN` notices open."""
    text, ends_at = notice_text(text), func.now() + duration(hours)
    actor = STATUS_PAGE if incident_id else "operator"
    async with atomically(db) as tx:
        await lock(tx, "notices")
        if incident_id:
            # An incident that outlasted its notice gets a new one, unless a person ended the first.
            lapsed = update(notices).where(_n.incident_id == incident_id, ~IS_OPEN, ~_n.ended_by_person)
            await tx.execute(lapsed.values(incident_id=None))
        elif len(await open_notices(tx)) >= MAX_OPEN:
            raise Declined("too_many_notices", f"At most {MAX_OPEN} notices can be open. End or edit one of them.")
        opened = insert(notices).values(
            text=text, serious=serious, ends_at=ends_at, incident_id=incident_id, history=_entry("opened", actor)
        )
        notice = await _read(tx, (await tx.execute(opened.returning(_n.id))).scalar_one())
        await _offer(tx, notice.id, "A notice opened", text, actor)
    return notice


async def edit_notice(
    db: Executor,
    notice_id: int,
    text: str | None = None,
    hours: float | None = None,
    *,
    serious: bool | None = None,
    actor: str = "operator",
) -> Notice:
    """Changes what is given. `hours` counts from now."""
    async with atomically(db) as tx:
        old = await _lock_open(tx, notice_id)
        text = old.text if text is None else notice_text(text)
        serious = old.serious if serious is None else serious
        edit = update(notices).where(_n.id == notice_id).values(text=text, serious=serious)
        if hours is not None:
            edit = edit.values(ends_at=func.now() + duration(hours))
        if (text, serious) != (old.text, old.serious):
            edit = edit.values(version=_n.version + 1, history=_n.history.concat(_entry("edited", actor)))
        elif hours is not None and actor != STATUS_PAGE:
            # The status page renews its notices at every reading, which would fill the history.
            edit = edit.values(history=_n.history.concat(_entry("rescheduled", actor)))
        await tx.execute(edit)
        if text != old.text and await _withdraw_offer(tx, notice_id, actor):
            await _offer(tx, notice_id, "A notice changed", text, actor)
        return await _read(tx, notice_id)


async def end_notice(db: Executor, notice_id: int, *, actor: str = "operator") -> Notice:
    async with atomically(db) as tx:
        await _end(tx, await _lock_open(tx, notice_id), actor)
        return await _read(tx, notice_id)


async def end_those_run_out(db: Executor) -> None:
    """Each notice is locked, so that only one process ends it."""
    async with atomically(db) as tx:
        run_out = select(*COLUMNS).where(HAS_RUN_OUT).with_for_update(of=notices, skip_locked=True)
        for row in (await tx.execute(run_out)).mappings():
            await _end(tx, Notice(**row), "bot")


async def _end(tx: AsyncConnection, notice: Notice, actor: str) -> None:
    ended = update(notices).values(
        ended=True,
        ended_by_person=actor == "operator",
        ends_at=func.least(_n.ends_at, func.now()),
        history=_n.history.concat(_entry("ended", actor)),
    )
    await tx.execute(ended.where(_n.id == notice.id))
    await _withdraw_offer(tx, notice.id, actor)
    topic = "A notice ran out of time" if actor == "bot" else "A notice ended"
    await _offer(tx, notice.id, topic, f"This is now over. Earlier we said: {notice.text}", actor)


async def _read(tx: AsyncConnection, notice_id: int) -> Notice:
    return Notice(**(await tx.execute(select(*COLUMNS).where(_n.id == notice_id))).mappings().one())


async def _lock_open(tx: AsyncConnection, notice_id: int) -> Notice:
    found = select(IS_OPEN).where(_n.id == notice_id).with_for_update()
    is_open = (await tx.execute(found)).scalar() if 0 < notice_id <= _MAX_ID else None
    if is_open is None:
        raise NotFound("notice", str(notice_id))
    if not is_open:
        raise Declined("notice_ended", f"Notice {notice_id} has already ended.")
    return await _read(tx, notice_id)


def _entry(change: str, actor: str) -> ColumnElement[object]:
    name = acting_operator() if actor == "operator" else None
    fields = ("change", change, "actor", actor, "name", name, "at")
    return func.jsonb_build_array(func.jsonb_build_object(*(cast(each, Text) for each in fields), func.now()))


async def _offer(tx: AsyncConnection, notice_id: int, topic: str, text: str, actor: str) -> None:
    """Holds a public post for a person to approve, cut to X's length if need be."""
    while not fits(text):
        text = text[:-2].rstrip() + "…"
    post = await engagement_store.create_standalone_post(
        tx, topic, text, "operator" if actor == "operator" else "bot", announces=notice_id
    )
    await tx.execute(update(notices).where(_n.id == notice_id).values(offer_id=post.post_id))


async def _withdraw_offer(tx: AsyncConnection, notice_id: int, actor: str) -> bool:
    """Returns whether the offer was still waiting. Its words are dropped, because a skipped draft can still be sent."""
    offer_id = (await tx.execute(select(_n.offer_id).where(_n.id == notice_id))).scalar_one()
    offer = await engagement_store.get(tx, offer_id, locked=True)
    if offer.status is Status.REPLIED:
        return False
    if offer.status is Status.POSTING or offer.may_be_on_x:
        # It keeps its words and its place, so that it is still looked for on X. The last check stops another send.
        await tx.execute(
            update(engagements).where(_e.post_id == offer_id).values(withdrawn=True, version=_e.version + 1)
        )
        return offer.status is not Status.SKIPPED
    withdrawn = engagement_store.transition(
        Status.SKIPPED, Reason.NOTICE_CHANGED, "operator" if actor == "operator" else "bot"
    )
    await tx.execute(withdrawn.where(_e.post_id == offer_id).values(approval=None, draft=case((_e.typed, _e.draft))))
    return offer.status in UNSENT

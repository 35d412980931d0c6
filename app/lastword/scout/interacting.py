"""Mark interacted: the operator has answered a thread by hand."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from lastword.core.errors import BadInput, Declined
from lastword.core.failures import Failure
from lastword.core.formatting import Json
from lastword.core.posts import HANDLE, Post, post_url
from lastword.scout import notes
from lastword.scout.requests import Interacted
from lastword.scout.service import Scout
from lastword.scout.store import interactions, last_run, searches
from lastword.scout.store.interactions import Interaction

_STATUS_URL = re.compile(
    rf"https?://(?:\w+\.)?(?:x|twitter)\.com/({HANDLE})(?:/web)?/status/([0-9]{{1,20}})(?:[/?#]\S*)?"
)


async def mark(scout: Scout, order: Interacted) -> Json:
    reply, reply_url = await _reply(scout, order)
    post, saved = await searches.post(scout.db, order.thread_id), await last_run.saved_list(scout.db)
    agenda = saved.agenda if saved else ""
    scored = (await searches.scores(scout.db, agenda, [order.thread_id])).get(order.thread_id)
    verdict, now = scored.verdict if scored else None, datetime.now(UTC)
    done = Interaction(
        order.thread_id,
        order.author,
        reply,
        reply_url,
        verdict,
        now,
        post.text if post else None,
        post.author_id if post else None,
    )
    await interactions.record(scout.db, done)
    written, warning = False, None
    try:
        if folder := scout.settings.knowledge_dir:
            written = notes.write(folder, done)
    except OSError as error:
        warning = f"The note could not be written to KNOWLEDGE_DIR ({error.strerror}). It is in the zip."
    return {
        "ok": True,
        "reply": reply,
        "replyUrl": reply_url,
        "note": notes.name_of(done),
        "written": written,
        "warning": warning,
    }


async def _reply(scout: Scout, order: Interacted) -> tuple[str | None, str | None]:
    """Its text and its address, as far as they can be had."""
    text, settings = (order.reply or "").strip() or None, scout.settings
    if url := (order.reply_url or "").strip():
        if not (match := _STATUS_URL.fullmatch(url)):
            raise BadInput("bad_request", "replyUrl: must be the address of a post on X.")
        if not text and scout.app:
            with suppress(Failure):
                text = next((each.post.text for each in await scout.x().by_id([match[2]])), None)
        return text, post_url(match[2], match[1])
    if text:
        return text, None
    if not (settings.x_operator_username or settings.x_operator_user_id):
        raise BadInput(
            "bad_request", "reply: give your reply or replyUrl, or set X_OPERATOR_USERNAME to have it found."
        )
    if not (found := await _find_reply(scout, order.thread_id)):
        raise Declined("reply_not_found", "Your reply was not found on X. Paste its text or its address.")
    return found.text, post_url(found.id, settings.x_operator_username)


async def _find_reply(scout: Scout, thread_id: str) -> Post | None:
    """Search costs only what it finds, but runs 30 s behind; the timeline has what was posted just now."""
    x, handle, user_id = scout.x(), scout.settings.x_operator_username, scout.settings.x_operator_user_id
    query = f"from:{handle or user_id} in_reply_to_tweet_id:{thread_id}"
    seen, _ = await x.search(query, 10, datetime.now(UTC) - timedelta(days=6))
    if not seen:
        if not user_id and (user := await x.reader.user(x.meter, handle or "")):
            user_id = user.id
        seen = (await x.by_person(user_id, 5))[0] if user_id else []
    return next((each.post for each in seen if each.post.parent_id == thread_id), None)

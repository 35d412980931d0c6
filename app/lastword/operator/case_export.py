"""Turns a stored mention into a case for `lastword eval`."""

import re
from collections.abc import Sequence
from typing import Any

import tomli_w

from lastword.core.errors import Declined, NotFound
from lastword.core.posts import Post
from lastword.core.states import URGENT_REASONS, Reason
from lastword.operator.mentions import MentionDetail
from lastword.store.database import Database
from lastword.writing.answer import Action
from lastword.writing.trying.rehearsal.history import thread_of
from lastword.writing.trying.rehearsal.report import read_report
from lastword.writing.trying.trial import BOT

_ACTION_BY_REASON: dict[Reason | None, Action] = {
    **dict.fromkeys((*URGENT_REASONS, Reason.CHECKER_HELD), Action.HOLD),
    Reason.OPTED_OUT: Action.OPT_OUT,
}


def case_from(detail: MentionDetail, bot_handle: str, expect: Action | None) -> str:
    """An engagement as a case, with its people's handles replaced."""
    item = detail.item
    if not detail.thread:
        raise Declined("standalone", "This is a standalone post, so it has no thread to make a case of.")
    if item.text is None:
        raise Declined("no_text", f"This mention's text is {item.absence}. Read it from X again in the console first.")
    if not expect:
        answered = item.reply_id or item.reason in (Reason.REVIEW, Reason.DRY_RUN)
        expect = Action.REPLY if answered else _ACTION_BY_REASON.get(item.reason, Action.SKIP)
    own_words = item.draft if detail.typed else None
    return _case(item.post_id, detail.thread, detail.bot_id, bot_handle, expect, own_words)


async def rehearsed_case(db: Database, post_id: str, bot_handle: str, expect: Action | None) -> str:
    """A mention of the last rehearsal as a case. What the account really answered is kept with it."""
    report = await read_report(db)
    item = next((each for each in report.items if each.post.id == post_id and each.post.text), None)
    if not (item and (selection := report.state.selection)):
        raise NotFound("mention", post_id)
    thread = await thread_of(db, item.post, selection.bot_id, {})
    expect = expect or next((action for action in Action if action == item.result.action), Action.REPLY)
    return _case(post_id, thread.chain, selection.bot_id, bot_handle, expect, item.really_answered)


def _case(
    post_id: str, posts: Sequence[Post], bot_id: str | None, bot_handle: str, expect: Action, own_words: str | None
) -> str:
    names = {bot_id: BOT}
    for post in posts:
        names.setdefault(post.author.id, f"person{len(names)}")
    handles = {(post.author.handle or "").lower(): names[post.author.id] for post in posts}
    handles[bot_handle] = bot_handle

    def anonymous(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: anonymous(each) for name, each in value.items()}
        if isinstance(value, list):
            return [anonymous(each) for each in value]
        if isinstance(value, str):
            return re.sub(r"@(\w+)", lambda match: "@" + handles.get(match[1].lower(), "someone"), value)
        return value

    case = {
        "name": f"mention {post_id}",
        "thread": [f"{names[post.author.id]}: {post.text or '(no longer visible)'}" for post in posts],
        "attachments": [
            {"turn": turn, "type": each.kind, **each.words}
            for turn, post in enumerate(posts, 1)
            for each in post.attachments
        ],
        "expect": expect,
        "operator_wrote": own_words,
    }
    filled_in = {name: anonymous(value) for name, value in case.items() if value}
    # The blank line lets the case be appended to a file of others.
    return "\n" + tomli_w.dumps({"case": [filled_in]})

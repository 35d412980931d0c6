"""The X Activity format: one event to a delivery."""

import re
from dataclasses import replace
from typing import Any, Literal

from pydantic import Field

from lastword.core.events import Deletion, Event, Restriction, Revocation
from lastword.core.posts import Absence, PostEvent
from lastword.x.v2 import Includes, V2Post, V2User, post_events
from lastword.x.wire import Id, Wire

_CUT = re.compile(r"(?:…|https://t\.co/\w+)$")


class _Envelope(Wire):
    event_type: str
    payload: Any = None
    includes: Includes = Field(default_factory=Includes)


class _Deleted(Wire):
    id: Id
    author_id: Id


class _Pair(Wire):
    source: V2User
    target: V2User


class _Revoked(Wire):
    user_id: Id


def _post_event(event: _Envelope) -> PostEvent:
    return post_events([V2Post.model_validate(event.payload)], event.includes)[0]


def read(data: Any, account_id: str | None) -> Event | None:
    """None for a type of event that the bot has no use for."""
    event = _Envelope.model_validate(data)
    match event.event_type:
        case "post.create" | "post.reply.create":
            return _post_event(event)
        case "post.mention.create":
            seen = _post_event(event)
            tagged = seen.post.unresolved or any(user.id == account_id for user in seen.post.tagged)
            if tagged or not (len(text := event.payload["text"]) > 200 and _CUT.search(text)):
                return seen
            # X cut this long post off before the bot's handle, so its text is dropped and will be read whole.
            return replace(seen, post=replace(seen.post, text=None, absence=Absence.EXPIRED), handle_cut_off=True)
        case "post.quote.create":
            # The quoted post may be left out, but the event's type says whose it is.
            seen = _post_event(event)
            return replace(seen, quoted_author_id=seen.quoted_author_id or account_id)
        case "post.delete":
            deleted = _Deleted.model_validate(event.payload)
            return Deletion(deleted.id, deleted.author_id)
        case "block.block" | "block.unblock" | "mute.mute" | "mute.unmute":
            pair = _Pair.model_validate(event.payload)
            kind: Literal["block", "mute"] = "block" if event.event_type.startswith("block") else "mute"
            active = ".un" not in event.event_type
            return Restriction(kind, active, pair.source.id, pair.target.user())
        case "oauth.revoke":
            return Revocation(_Revoked.model_validate(event.payload).user_id)
    return None

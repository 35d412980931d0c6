"""The Account Activity format, with its v1.1 objects."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import AliasPath, BeforeValidator, Field

from lastword.core.attachments import Attachment
from lastword.core.events import Deletion, Event, Restriction, Revocation
from lastword.core.posts import REPOST_PREFIX, Post, PostEvent
from lastword.core.validation import NoneIfInvalid
from lastword.x.attachments import Media, Poll, with_links
from lastword.x.v2 import V2User
from lastword.x.wire import (
    Entities,
    Id,
    Moment,
    Text,
    Wire,
    either,
    first_version,
    readable,
    readable_ones,
    tagged,
    typed_handles,
)


class _Body(Wire):
    text: Text = Field(validation_alias=either("full_text", "text"))
    entities: Entities = Field(default_factory=Entities)
    extended_entities: Annotated[Entities | None, NoneIfInvalid] = None
    display_text_range: list[int] = Field(default_factory=list)

    def media(self) -> list[Attachment]:
        """`entities` has only the first photo, and calls a video a photo."""
        return [each.attachment() for each in readable_ones(Media, (self.extended_entities or self.entities).media)]


class _Tweet(_Body):
    # The numeric `id` beside each `id_str` is rounded, and so is never read.
    id_str: Id
    user: V2User
    created_at: Annotated[Moment, BeforeValidator(lambda value: parsedate_to_datetime(str(value)))] = Field(
        default_factory=lambda: datetime.now(UTC)
    )
    in_reply_to_status_id_str: Id | None = None
    in_reply_to_user_id_str: Id | None = None
    quoted_status_id_str: Id | None = None
    quoted_status: Annotated["_Tweet | None", NoneIfInvalid] = None
    retweeted_status: Any = None
    extended_tweet: _Body | None = None
    initial_id: Id | None = Field(None, validation_alias=AliasPath("edit_history", "initial_tweet_id"))
    edit_ids: list[Id] | None = Field(None, validation_alias=AliasPath("edit_history", "edit_tweet_ids"))

    def post(self) -> Post:
        body = self.extended_tweet or self
        known, unresolved = tagged([self.entities, body.entities])
        first_id = first_version(self.id_str, [self.initial_id] if self.initial_id else self.edit_ids or [])
        parent_id = self.in_reply_to_status_id_str
        quoted_id = self.quoted_status.id_str if self.quoted_status else self.quoted_status_id_str
        polls = [each.attachment() for each in readable_ones(Poll, body.entities.polls or self.entities.polls)]
        return Post(
            id=self.id_str,
            author=self.user.user(),
            text=readable(body.text, [body.entities]),
            created_at=self.created_at,
            # This format has no conversation id. A reply takes one from its ancestors later.
            conversation_id=None if parent_id else first_id or self.id_str,
            parent_id=parent_id,
            parent_author_id=self.in_reply_to_user_id_str if parent_id else None,
            quoted_id=quoted_id,
            edit_of=first_id,
            tagged=known,
            unresolved=unresolved,
            attachments=with_links([*(body.media() or self.media()), *polls], [body.entities], quoted_id),
        )


def _created(raw: Any, author_blocked: bool) -> Event:
    tweet = _Tweet.model_validate(raw)
    body = tweet.extended_tweet or tweet
    quoted = tweet.quoted_status.post() if tweet.quoted_status else None
    return PostEvent(
        tweet.post(),
        typed=typed_handles(body.text, body.text, body.display_text_range or tweet.display_text_range),
        related=(quoted,) if quoted else (),
        quoted_author_id=quoted.author.id if quoted else None,
        is_repost=tweet.retweeted_status is not None or tweet.text.startswith(REPOST_PREFIX),
        author_blocked=author_blocked,
    )


class _Status(Wire):
    id: Id = Field(validation_alias=either("id_str", "id"))
    user_id: Id = Field(validation_alias=either("user_id_str", "user_id"))


class _Deleted(Wire):
    status: _Status


def _deleted(raw: Any) -> Event:
    status = _Deleted.model_validate(raw).status
    return Deletion(status.id, status.user_id)


class _Restricted(Wire):
    type: Literal["block", "unblock", "mute", "unmute"]
    source: V2User
    target: V2User


def _restricted(raw: Any) -> Event:
    event = _Restricted.model_validate(raw)
    kind: Literal["block", "mute"] = "block" if event.type.endswith("block") else "mute"
    return Restriction(kind, not event.type.startswith("un"), event.source.id, event.target.user())


class _Revoked(Wire):
    user_id: Id = Field(validation_alias=AliasPath("source", "user_id"))


def _revoked(raw: Any) -> Event:
    return Revocation(_Revoked.model_validate(raw).user_id)


def readers(body: dict[str, Any]) -> Iterator[Callable[[], Event]]:
    """Yields one reader for each event, so that the others are still read when one is malformed."""
    # X's docs show this flag as a string, and under two names.
    blocked = str(body.get("user_has_blocked", body.get("is_blocked_by"))).lower() == "true"
    kinds: dict[str, Callable[[Any], Event]] = {
        "tweet_create_events": partial(_created, author_blocked=blocked),
        "tweet_delete_events": _deleted,
        **{f"{name}_events": _restricted for name in ("block", "unblock", "mute", "unmute")},
    }
    for key, read in kinds.items():
        events = body.get(key) or []
        for raw in events if isinstance(events, list) else [events]:
            yield partial(read, raw)
    user_event = body.get("user_event")
    if isinstance(user_event, dict) and "revoke" in user_event:
        yield partial(_revoked, user_event["revoke"])

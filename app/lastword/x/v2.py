"""X's current objects, in both of its vocabularies ("tweet" and "post")."""

from dataclasses import replace
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import AliasPath, Field, model_validator

from lastword.core.posts import REPOST_PREFIX, Metrics, Post, PostEvent, User
from lastword.core.validation import NoneIfInvalid
from lastword.x.attachments import Keys, named_by, with_links
from lastword.x.wire import (
    Entities,
    Extras,
    Handle,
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


class V2User(Wire):
    """It also reads a user in the old format, which differs only in the names of two fields."""

    id: Id = Field(validation_alias=either("id_str", "id"))
    username: Handle | None = Field(None, validation_alias=either("username", "screen_name"))
    name: Text | None = None
    protected: Annotated[bool | None, NoneIfInvalid] = None
    label: str | None = Field(None, validation_alias=AliasPath("affiliation", "description"))

    @model_validator(mode="before")
    @classmethod
    def _unwrap(cls, data: Any) -> Any:
        """Some events wrap their users in `data`."""
        return data.get("data", data) if type(data) is dict else data

    def user(self) -> User:
        return User(self.id, self.username, self.name or self.username, protected=self.protected)

    def labelled_user(self) -> User:
        """For the author of a post, whom X sends with any Automated label. Other copies of a user leave it out."""
        return replace(self.user(), automated=self.label == "Automated")


class Reference(Wire):
    type: str
    id: Id


class Note(Wire):
    text: Text
    entities: Entities = Field(default_factory=Entities)


class _Counts(Wire):
    like_count: int = 0
    retweet_count: int = Field(0, validation_alias=either("retweet_count", "repost_count"))
    reply_count: int = 0
    quote_count: int = 0
    impression_count: int = 0


class Includes(Wire):
    """What X sends beside the posts. An item that cannot be read is left out, and looked up if it is needed."""

    users: list[Any] = Field(default_factory=list)
    posts: list[Any] = Field(default_factory=list, validation_alias=either("tweets", "posts"))
    media: Extras = Field(default_factory=list)
    polls: Extras = Field(default_factory=list)


class V2Post(Wire):
    id: Id
    text: Text
    author_id: Id
    username: Handle | None = None
    created_at: Moment = Field(default_factory=lambda: datetime.now(UTC))
    conversation_id: Id | None = None
    in_reply_to_tweet_id: Id | None = None
    in_reply_to_user_id: Id | None = None
    display_text_range: list[int] = Field(default_factory=list)
    entities: Entities = Field(default_factory=Entities)
    public_metrics: _Counts | None = None
    article: Any = None
    attachments: Annotated[Keys | None, NoneIfInvalid] = None
    media_metadata: Extras = Field(default_factory=list)
    note: Note | None = Field(None, validation_alias=either("note_tweet", "note_post"))
    references: list[Reference] = Field(
        default_factory=list, validation_alias=either("referenced_tweets", "referenced_posts")
    )
    history: list[Id] = Field(
        default_factory=list, validation_alias=either("edit_history_tweet_ids", "edit_history_post_ids")
    )

    def referenced(self, kind: str) -> str | None:
        return next((reference.id for reference in self.references if reference.type == kind), None)

    @property
    def whole_text(self) -> str:
        return self.note.text if self.note else self.text

    def post(self, users: dict[str, User], includes: Includes) -> Post:
        entities = [self.entities, *([self.note.entities] if self.note else [])]
        parent_id = self.referenced("replied_to") or self.in_reply_to_tweet_id
        known, unresolved = tagged(entities)
        first_id = first_version(self.id, self.history)
        attached = (
            named_by(self.attachments, self.media_metadata, includes.media, includes.polls) if self.attachments else []
        )
        return Post(
            id=self.id,
            author=users.get(self.author_id) or User(self.author_id, self.username),
            text=readable(self.whole_text, entities),
            created_at=self.created_at,
            conversation_id=self.conversation_id if parent_id else first_id or self.id,
            parent_id=parent_id,
            parent_author_id=self.in_reply_to_user_id if parent_id else None,
            quoted_id=self.referenced("quoted"),
            edit_of=first_id,
            tagged=known,
            unresolved=unresolved,
            attachments=with_links(attached, entities, self.referenced("quoted")),
        )


def post_events(posts: list[V2Post], includes: Includes, *, labelled: bool = True) -> list[PostEvent]:
    """`labelled` says that the included users would show an Automated label, so that a missing one means none."""
    users = {
        user.id: user.labelled_user() if labelled else user.user() for user in readable_ones(V2User, includes.users)
    }
    included = {post.id: post for post in readable_ones(V2Post, includes.posts)}
    seen = []
    for wire in posts:
        post = wire.post(users, includes)
        related = {
            id_: included[id_].post(users, includes) for id_ in (post.parent_id, post.quoted_id) if id_ in included
        }
        quoted = related.get(post.quoted_id or "")
        seen.append(
            PostEvent(
                post,
                typed=typed_handles(wire.text, wire.whole_text, wire.display_text_range),
                related=tuple(related.values()),
                quoted_author_id=quoted.author.id if quoted else None,
                metrics=Metrics(*wire.public_metrics.model_dump().values()) if wire.public_metrics else Metrics(),
                is_article=wire.article is not None,
                is_repost=wire.referenced("retweeted") is not None or wire.text.startswith(REPOST_PREFIX),
                reposted_id=wire.referenced("retweeted"),
            )
        )
    return seen

"""A mention with the posts above it, and what the bot has already done in that conversation."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from lastword.core.cap import Cap, cap_for
from lastword.core.length import MAX_LENGTH
from lastword.core.posts import Post

MAX_SHOWN = 20


@dataclass(frozen=True, slots=True)
class Thread:
    bot_id: str
    chain: Sequence[Post]
    """From the oldest known ancestor to the mention."""
    conversation_id: str | None
    """None until X has told us. The old event format leaves it out."""
    answered: Mapping[str, str | None]
    """This author's posts in the conversation that count as answered, each with the id of its reply.

    The id is None while the reply is being sent, and after it has been deleted.
    """
    retracted: Collection[str]
    """Those among them whose reply was deleted."""
    muted: bool
    quoted: Mapping[str, Post] = field(default_factory=dict)
    images: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The images that have been fetched for the model, as `data:` URLs by their address."""
    account_ids: Collection[str] = ()
    """The ids of the deployment's accounts, if it has several."""

    @property
    def mention(self) -> Post:
        return self.chain[-1]

    @property
    def cap(self) -> Cap:
        """A post by another of our accounts does not turn a talk with one person into a group."""
        ours = set(self.account_ids) - {self.bot_id, self.mention.author.id}
        return cap_for([post for post in self.chain if post.author.id not in ours], self.answered, self.bot_id)

    @property
    def reply_id(self) -> str | None:
        """The account's reply to the mention, if it has one already. Its owner may have sent it from X's app."""
        return self.answered.get(self.mention.id) or self.answered.get(self.mention.first_id)

    @property
    def was_retracted(self) -> bool:
        return self.mention.id in self.retracted or self.mention.first_id in self.retracted

    @property
    def shown(self) -> list[Post]:
        """The posts that the writer sees. The first one sets the subject, so it stays however long the thread is."""
        return [self.chain[0], *self.chain[1:][-(MAX_SHOWN - 1) :]]

    def without_private_posts(self) -> "Thread":
        """Blanks what protected authors wrote around the mention, so that a public reply cannot repeat it."""

        def public(post: Post) -> Post:
            private = post.author.protected and post.author.id != self.bot_id
            return replace(post, text=None, attachments=(), quoted_id=None) if private else post

        quoted = {post_id: public(post) for post_id, post in self.quoted.items()}
        return replace(self, chain=[*map(public, self.chain[:-1]), self.mention], quoted=quoted)


@dataclass(frozen=True, slots=True)
class Exchange:
    """Another recent mention by the same author, with the account's reply if it has one."""

    post_id: str
    text: str
    posted_at: datetime
    reply: str | None
    replied_by_person: bool

    @property
    def excerpt(self) -> str:
        return self.text[:MAX_LENGTH]

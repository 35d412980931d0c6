"""The accounts and posts of a pretend X."""

import itertools
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta

_HANDLE = re.compile(r"(?<![A-Za-z0-9_])@([A-Za-z0-9_]{1,15})")
_EPOCH_MS = 1_288_834_974_657
_picture_ids = itertools.count(1)


@dataclass(eq=False)
class Account:
    id: str
    handle: str
    automated: bool = False
    protected: bool = False
    followed_by_bot: bool = False
    locked: bool = False
    """It can read, but not post."""


@dataclass(frozen=True)
class Picture:
    """A photo, or the still of a video."""

    content: bytes = field(repr=False)
    alt_text: str = ""
    type: str = "photo"
    id: str = field(default_factory=lambda: str(next(_picture_ids)))

    @property
    def key(self) -> str:
        return f"{3 if self.type == 'photo' else 7}_{self.id}"

    @property
    def url(self) -> str:
        return f"https://pbs.twimg.com/media/{self.id}.jpg"


@dataclass(frozen=True)
class Preview:
    """What X has read of a page that the post's text links to."""

    url: str
    title: str = ""
    description: str = ""


@dataclass(frozen=True)
class Attached:
    pictures: Sequence[Picture] = ()
    previews: Sequence[Preview] = ()
    poll: Sequence[str] = ()


NOTHING = Attached()


@dataclass(eq=False)
class Tweet:
    id: str
    author: Account
    body: str
    """What its author typed."""
    carried: list[Account]
    """The accounts whose handles X put in front of the text, because this is a reply."""
    typed: list[Account]
    created_at: datetime
    parent: "Tweet | None" = field(default=None, repr=False)
    quoted: "Tweet | None" = field(default=None, repr=False)
    reposted: "Tweet | None" = field(default=None, repr=False)
    conversation_id: str = ""
    earlier_ids: list[str] = field(default_factory=list)
    deleted: bool = False
    listed: bool = True
    """False while X has not yet put it on its timelines."""
    likes: int = 0
    views: int = 0
    answers: list["Tweet"] = field(default_factory=list, repr=False)
    attached: Attached = NOTHING

    @property
    def prefix(self) -> str:
        return "".join(f"@{account.handle} " for account in self.carried)

    @property
    def text(self) -> str:
        return self.prefix + self.body

    @property
    def first_id(self) -> str:
        return self.earlier_ids[0] if self.earlier_ids else self.id

    @property
    def tagged(self) -> list[Account]:
        return self.carried + self.typed


def _ids() -> Iterator[str]:
    """Like X's ids, these grow with time and are too large for a float to hold."""
    last = 0
    while True:
        last = max(last + 1, (int(datetime.now(UTC).timestamp() * 1000) - _EPOCH_MS) << 22 | 1)
        yield str(last)


class World:
    """All of X, as one account of the app sees it. That account is `bot`."""

    def __init__(self, bot_handle: str) -> None:
        self.accounts: dict[str, Account] = {}
        self.tweets: dict[str, Tweet] = {}
        self.timelines: dict[Account, list[Tweet]] = defaultdict(list)
        self.mentions_of: dict[Account, list[Tweet]] = defaultdict(list)
        self.pictures: dict[str, Picture] = {}
        self.blocked: set[Account] = set()
        self._answers: dict[tuple[Account, str], list[Tweet]] = defaultdict(list)
        self.next_id = _ids().__next__
        self.bot = self.account(bot_handle)

    def seen_by(self, handle: str) -> "World":
        """The same accounts and posts, with another account as `bot`."""
        view = copy(self)
        view.bot, view.blocked = self.account(handle), set()
        return view

    def account(self, handle: str) -> Account:
        """Return the account with this handle, creating it if there is none."""
        if handle.lower() not in self.accounts:
            self.accounts[handle.lower()] = Account(str(900 + len(self.accounts)), handle)
        return self.accounts[handle.lower()]

    def rename(self, handle: str, new_handle: str) -> None:
        self.accounts[new_handle.lower()] = self.account(handle)
        self.account(handle).handle = new_handle

    def post(
        self,
        handle: str,
        body: str,
        *,
        reply_to: Tweet | None = None,
        quote: Tweet | None = None,
        exclude: Collection[str] = (),
        age: timedelta = timedelta(),
        attached: Attached = NOTHING,
    ) -> Tweet:
        author, tweet_id = self.account(handle), self.next_id()
        carried = []
        if reply_to:
            others = [each for each in reply_to.tagged if each.id not in exclude]
            carried = [each for each in dict.fromkeys([reply_to.author, *others]) if each is not author]
        tweet = Tweet(
            id=tweet_id,
            author=author,
            body=body,
            carried=carried,
            typed=self.named_in(body),
            created_at=datetime.now(UTC) - age,
            parent=reply_to,
            quoted=quote,
            conversation_id=reply_to.conversation_id if reply_to else tweet_id,
            attached=attached,
        )
        if reply_to:
            reply_to.answers.append(tweet)
            self._answers[author, reply_to.first_id].append(tweet)
        return self._publish(tweet)

    def edit(self, tweet: Tweet, body: str, attached: Attached = NOTHING) -> Tweet:
        edit = replace(tweet, id=self.next_id(), earlier_ids=[*tweet.earlier_ids, tweet.id], listed=True)
        return self._publish(replace(edit, body=body, typed=self.named_in(body), attached=attached))

    def repost(self, handle: str, tweet: Tweet) -> Tweet:
        repost = self.post(handle, f"RT @{tweet.author.handle}: {tweet.text}")
        repost.reposted = tweet
        return repost

    def answers_to(self, tweet: Tweet) -> list[Tweet]:
        """Return the bot's replies to any edited version of the post."""
        return self._answers[self.bot, tweet.first_id]

    @property
    def bot_posts(self) -> list[Tweet]:
        return self.timelines[self.bot]

    @property
    def mentions(self) -> list[Tweet]:
        return self.mentions_of[self.bot]

    def named_in(self, body: str) -> list[Account]:
        return list(dict.fromkeys(map(self.account, _HANDLE.findall(body))))

    def _publish(self, tweet: Tweet) -> Tweet:
        self.tweets[tweet.id] = tweet
        self.pictures |= {picture.id: picture for picture in tweet.attached.pictures}
        self.timelines[tweet.author].append(tweet)
        for account in set(tweet.tagged) - {tweet.author}:
            self.mentions_of[account].append(tweet)
        return tweet

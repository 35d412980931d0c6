"""Picks a sample of the owner's own public words from their archive."""

import heapq
import html
import random
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path

from pydantic import AliasPath, BaseModel, Field, model_validator

from lastword.config.files import BadFile
from lastword.core.privacy import without_handles
from lastword.writing.archive.files import read_entries

SAMPLE_SIZE = 200
_MAX_CHARS = 600
_REPLY_WEIGHT = 4
_RESTRICTIONS = {"community_id", "community_id_str", "limited_actions", "scopes"}
_OTHER_PEOPLES_WORDS = re.compile(
    r"""
      \b(?:RT|MT|QT|[Vv]ia):?\s*@ | ^(?:@\w+\s+)*\s*>  # a repost, a shared headline or a quoted line
    | (?<!\w)["“„«]\s?(?:[^\s"“”»]+\s+){2}      # a quotation of three words or more
    | (?<!\w)['‘](?:\S+\s+){2}.*['’](?!\w)
    | ["“]@ | [「『]
    """,
    re.VERBOSE | re.MULTILINE,
)
_ADDRESSES = re.compile(r"\A(?:\.?@\w+\s+)+|https?://\S+|[\w.+-]+@[\w-]+\.[\w.-]*\w")


class _Link(BaseModel):
    expanded_url: str | None = None


class _Tweet(BaseModel, extra="allow"):
    id_str: str = ""
    full_text: str = ""
    created_at: str = ""
    favorite_count: int = Field(0, ge=0)
    in_reply_to_status_id: str | int | None = None
    links: list[_Link] = Field([], validation_alias=AliasPath("entities", "urls"))

    @model_validator(mode="before")
    @classmethod
    def _unwrap(cls, entry: object) -> object:
        """Each post is under a "tweet" key, except in the oldest archives."""
        return entry.get("tweet", entry) if isinstance(entry, dict) else entry


class _LongPost(BaseModel):
    text: str = Field("", validation_alias=AliasPath("noteTweet", "core", "text"))


@dataclass(frozen=True, slots=True, order=True)
class OwnPost:
    year: str
    text: str
    is_reply: bool
    likes: int
    links: tuple[str, ...]


def sample_posts(archive: Path) -> list[OwnPost]:
    """Samples each year equally, favouring replies and liked posts. One archive always gives the same sample."""
    chance = random.Random(0)
    by_year: dict[str, list[tuple[float, OwnPost]]] = defaultdict(list)
    for post in _public_posts(archive):
        # Keeping the largest of these keys is weighted reservoir sampling (Efraimidis and Spirakis).
        key = chance.random() ** (1 / ((1 + post.likes) * (_REPLY_WEIGHT if post.is_reply else 1)))
        kept = by_year[post.year]
        (heapq.heappush if len(kept) < SAMPLE_SIZE else heapq.heappushpop)(kept, (key, post))
    if not by_year:
        raise BadFile(f"{archive} holds no public posts in your own words. X's archive has them in data/tweets.js.")
    rounds = zip_longest(*(sorted(kept, reverse=True) for kept in by_year.values()))
    in_turn = [entry[1] for one_from_each_year in rounds for entry in one_from_each_year if entry]
    return sorted(_completed(archive, in_turn[:SAMPLE_SIZE]))


def _public_posts(archive: Path) -> Iterator[OwnPost]:
    for_circle = {tweet.id_str for tweet in read_entries(archive, "twitter-circle-tweets?", _Tweet)}
    for tweet in read_entries(archive, "tweets?", _Tweet):
        if tweet.id_str in for_circle or _RESTRICTIONS & tweet.model_fields_set:
            continue
        if (text := _own_words(tweet.full_text)) and (year := re.search(r"\b20\d\d\b", tweet.created_at)):
            links = tuple(link.expanded_url for link in tweet.links if link.expanded_url)
            yield OwnPost(year[0], text, bool(tweet.in_reply_to_status_id), tweet.favorite_count, links)


def _completed(archive: Path, posts: list[OwnPost]) -> list[OwnPost]:
    """tweets.js has only the start of a long post. The whole has no id, so it is recognised by that start."""
    starts = {post: post.text[:-1].rstrip() for post in posts if post.text.endswith("…") and len(post.text) > 100}
    whole: dict[OwnPost, OwnPost] = {}
    for long_post in read_entries(archive, "note-tweet", _LongPost) if starts else ():
        text = _own_words(long_post.text)
        whole |= {post: replace(post, text=text) for post, start in starts.items() if text.startswith(start)}
    return [whole.get(post, post) for post in posts]


def _own_words(escaped: str) -> str:
    """Takes out links, email addresses and handles. Returns nothing for a post that repeats someone else."""
    text = html.unescape(escaped)[:_MAX_CHARS]
    return "" if _OTHER_PEOPLES_WORDS.search(text) else without_handles(_ADDRESSES.sub("", text)).strip()

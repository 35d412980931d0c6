"""Reads past mentions from a spreadsheet's export, or from a text file with one mention to a line."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from lastword.core.errors import BadInput
from lastword.core.posts import HANDLE, ID_PATTERN, Post, User
from lastword.core.rehearsal import PastPost
from lastword.knowledge.readers import spreadsheet
from lastword.knowledge.readers.fields import field_name
from lastword.knowledge.readers.sections import Unreadable, decode
from lastword.writing.trying.trial import BOT, Turn

MAX_BYTES = 5_000_000
MAX_MENTIONS = 5_000
MAX_CHARS = 25_000
"""The longest post that X allows."""

# Each is in order of preference.
_TEXT = (
    *("full_text", "tweet_text", "post_text", "text", "message", "content", "body"),
    *("tweet", "mention", "post", "comment", "question"),
)
_AUTHOR = ("handle", "username", "screen_name", "author_username", "author_handle", "author", "user", "from")
_ID = ("tweet_id", "post_id", "id_str", "id")
_ANSWER = ("reply", "answer", "response")


def read_mentions(name: str, content: bytes) -> list[tuple[PastPost, PastPost | None]]:
    """Each mention, with the account's answer if the file gives it."""
    try:
        if len(content) > MAX_BYTES:
            raise Unreadable(f"It is larger than {MAX_BYTES:,} bytes, which is the limit. Split it.")
        text = decode(content)
        lines = ({"text": line.strip()} for line in text.split("\n"))
        rows = _rows(text) if name.lower().endswith((".csv", ".tsv")) else lines
        found = list(islice(_mentions(rows), MAX_MENTIONS + 1))
        if len(found) > MAX_MENTIONS:
            raise Unreadable(f"It has over {MAX_MENTIONS:,} mentions, which is the limit. Split it.")
        if not found:
            raise Unreadable("It holds no mentions.")
    except Unreadable as error:
        raise BadInput("unreadable", f"{name} cannot be rehearsed. {error}") from None
    return found


def _rows(text: str) -> Iterator[dict[str, str]]:
    rows = spreadsheet.rows_of(text)
    opening = ([field_name(cell) for cell in row] for _, row in islice(rows, 20))
    header = next((names for names in opening if set(names).intersection(_TEXT)), None)
    if header is None:
        advice = "Name it text, or save the file as .txt with one mention to a line."
        raise Unreadable(f"No column is named as the mentions' text. {advice}")
    if len(header) == 1:
        # With one column, a comma or a semicolon is part of the text.
        rows = spreadsheet.rows_of(text, delimiter="\x1f")
        next(row for _, row in rows if field_name(row[0]) in header)  # This skips to the header.
    for line, row in rows:
        if [*map(field_name, row)] != header:
            yield spreadsheet.fields_of(header, line, row)


def _mentions(rows: Iterator[dict[str, str]]) -> Iterator[tuple[PastPost, PastPost | None]]:
    seen = Counter[str]()
    for row in rows:
        text, author, x_id, answer = (
            next((row[name] for name in names if name in row), "") for names in (_TEXT, _AUTHOR, _ID, _ANSWER)
        )
        if not text:
            continue
        if len(text) > MAX_CHARS:
            raise Unreadable(f"The mention that begins {text[:30]!r} is longer than the {MAX_CHARS:,} that X allows.")
        # The id comes from the words, so that a row is compared with itself wherever it moves in the file.
        words = f"{author}\n{text}\n{answer}"
        seen[words] += 1
        id_ = "f" + hashlib.sha256(f"{seen[words]}\n{words}".encode()).hexdigest()[:12]
        handle = author.removeprefix("@") if re.fullmatch(f"@?{HANDLE}", author) else None
        post = Post(id_, User("someone", handle), text, conversation_id=id_)
        mention = replace(post, attachments=Turn("", text).with_links())
        reply = PastPost(Post(f"{id_}r", User(BOT), answer, parent_id=id_)) if answer else None
        yield PastPost(mention, addressed=True, x_id=x_id if re.match(ID_PATTERN, x_id) else None), reply

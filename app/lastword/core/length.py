"""Length as X counts it (twitter-text, configuration 3)."""

import re
import unicodedata

import emoji

from lastword.core.links import find_links

MAX_LENGTH = 280
_LINK_WEIGHT = 23
_HEAVY = re.compile("[^\u0000-\u10ff\u2000-\u200d\u2010-\u201f\u2032-\u2037]")
_INVALID = re.compile("[\ufffe\ufeff\uffff]")


def weighted_length(text: str) -> int:
    text = unicodedata.normalize("NFC", text)
    total = position = 0
    for start, end in find_links(text):
        total += _weigh(text[position:start]) + _LINK_WEIGHT
        position = end
    return total + _weigh(text[position:])


def fits(text: str) -> bool:
    """Whether X would accept the text as a post."""
    return bool(text.strip()) and not _INVALID.search(text) and weighted_length(text) <= MAX_LENGTH


def _weigh(text: str) -> int:
    if text.isascii():
        return len(text)
    total = position = 0
    for found in emoji.emoji_list(text):
        start, end = found["match_start"], found["match_end"]
        # A bare © or ® is a light character, though it has an emoji form.
        total += _weigh_plain(text[position:start]) + (_weigh_plain(text[start]) if end - start == 1 else 2)
        position = end
    return total + _weigh_plain(text[position:])


def _weigh_plain(text: str) -> int:
    return len(text) + len(_HEAVY.findall(text))

"""Finds phrases in a text. They come from a list that an operator wrote, or from the bot's own instructions."""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

from lastword.core.links import find_links
from lastword.core.words import unmask, without_accents, words, words_and_signs

_COMMENT = re.compile(r"^\s*#.*|\s#(?:\s.*)?$")
_BULLET = re.compile(r"^\s*[-*•]\s")
_AROUND_AN_ENTRY = " \t\u00a0\u3000\ufeff\"'`“”‘’„«»「」,;"
_HANDLE_OR_URL = re.compile(r"@[a-z0-9_]+|https?://[!-~]+", re.IGNORECASE)

_SHORTEST_SENTENCE = 4
_LONGEST_PASSAGE = 8
# Examples and quotations are what the bot is shown how to say, such as "Yes, I'm an AI."
_EXAMPLE_SECTION = r"^#+ examples[ \t]*$(?:\n(?!#+ ).*)*"
_EXAMPLE = rf"{_EXAMPLE_SECTION}|^[ \t>*-]*(?:post|good|bad):.*|^>.*|\"[^\"\n]*\"|“[^”\n]*”"
_SENTENCE_BREAK = r"[.!?]\s|[。！？]|\n\s*\n|^#.*|^\s*[-*] "
_BREAK = re.compile(f"{_EXAMPLE}|{_SENTENCE_BREAK}", re.IGNORECASE | re.MULTILINE)


def entries(text: str) -> tuple[str, ...]:
    """The lines of a list, without comments, bullets, quotation marks and blank lines."""
    lines = (_BULLET.sub("", _COMMENT.sub("", line)) for line in text.lstrip("\ufeff").splitlines())
    return tuple(entry for line in lines if (entry := line.strip(_AROUND_AN_ENTRY)))


@dataclass(frozen=True)
class Phrases:
    listed: tuple[str, ...] = ()

    @classmethod
    @lru_cache(maxsize=16)
    def parse(cls, text: str) -> Self:
        return cls(entries(text))

    def find(self, post_text: str) -> str | None:
        """Returns the first phrase that the post holds, as it was listed.

        Letter case and accents make no difference. A phrase does not match inside a longer word, a handle or a link,
        or across punctuation that it lacks.
        """
        post = _comparable(_without_addresses(post_text))
        for start, word in enumerate(post):
            for length in self._lengths_by_first_word.get(word, ()):
                if phrase := self._by_words.get(post[start : start + length]):
                    return phrase
        return None

    @cached_property
    def _by_words(self) -> dict[tuple[str, ...], str]:
        return {key: phrase for phrase in self.listed if (key := _comparable(phrase.rstrip(".!?。！？")))}

    @cached_property
    def _lengths_by_first_word(self) -> dict[str, list[int]]:
        lengths: dict[str, set[int]] = {}
        for key in self._by_words:
            lengths.setdefault(key[0], set()).add(len(key))
        return {word: sorted(found, reverse=True) for word, found in lengths.items()}


def _comparable(text: str) -> tuple[str, ...]:
    return tuple(words_and_signs(without_accents(text)))


def _without_addresses(text: str) -> str:
    """Leaves a comma for each handle and link, so that the words on either side do not run together."""
    text = _HANDLE_OR_URL.sub(",", unmask(text))
    pieces, position = [], 0
    for start, end in find_links(text):
        pieces.append(text[position:start])
        position = end
    return ",".join([*pieces, text[position:]])


@lru_cache(maxsize=16)
def private_passages(instructions: str, facts: str) -> Phrases:
    """Returns the passages of the instructions that a draft may not repeat, leaving out what the facts say too.

    A passage is a short sentence, or any run of eight words in a longer one.
    """
    public = f" {' '.join(words(facts))} "
    sentences = (
        sentence for piece in _BREAK.split(instructions) if len(sentence := words(piece)) >= _SHORTEST_SENTENCE
    )
    passages = (
        " ".join(sentence[start : start + _LONGEST_PASSAGE])
        for sentence in sentences
        for start in range(max(1, len(sentence) - _LONGEST_PASSAGE + 1))
    )
    return Phrases(tuple(passage for passage in passages if f" {passage} " not in public))

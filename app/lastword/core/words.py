"""Splits text into words, so that two ways of typing the same words compare equal."""

import re
import unicodedata

# These scripts put no spaces between words, or, like Korean, join endings to them.
UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
# To Python, accents and the vowel signs of scripts such as Hindi are not word characters.
_MARKS = "".join(char for char in map(chr, range(0x300, 0xE00)) if unicodedata.category(char).startswith("M"))
_WORD = rf"[{UNSPACED}]|(?:[^\W{UNSPACED}]|[{_MARKS}])+"
_WORD_OR_SIGN = re.compile(rf"{_WORD}|[^\s'\"“”„«»「」*‐‑\ufe0f-]")
_APOSTROPHES = str.maketrans("’‘ʼ´", "''''")
_CONTRACTION = re.compile(r"(?<=\w)['`](?=(?:t|m|d|re|ve|ll)\b)")


def unmask(text: str) -> str:
    """Sees through full-width forms, curly apostrophes and invisible separators."""
    if text.isascii():
        return text
    normal = unicodedata.normalize("NFKC", text.translate(_APOSTROPHES))
    return "".join(char for char in normal if unicodedata.category(char) != "Cf")


def words(text: str) -> list[str]:
    """The words in lower case. "Don't" reads as "dont", and in a script without spaces each character is a word."""
    return [word for word in words_and_signs(text) if re.match(_WORD, word)]


def words_and_signs(text: str) -> list[str]:
    """Like `words`, but keeps emoji, and punctuation other than hyphens and quotation marks."""
    folded = _CONTRACTION.sub("", unmask(text).replace("İ", "i").casefold())
    return [word for found in _WORD_OR_SIGN.findall(folded) if (word := found.strip("_"))]

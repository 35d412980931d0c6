"""Checks on every draft. They are code, not prompt, because models obey injected text."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from lastword.core.length import MAX_LENGTH, fits, weighted_length
from lastword.core.links import may_link
from lastword.core.posts import HANDLE, storable

RECENT = 12
"""The bot's latest posts, which the writer sees and may not repeat."""


@dataclass(frozen=True, slots=True)
class Context:
    """What a draft is checked against."""

    mention: str = ""
    recent_replies: Sequence[str] = ()
    banned_words: Collection[str] = ()
    must_close: bool = False


@dataclass(frozen=True, slots=True)
class Fault:
    code: str
    objection: str


QUESTION = Fault("question", "It asks a question, and this reply must close.")

_QUOTE_PAIRS = ('""', "''", "“”", "‘’", "«»", "``", "「」")
# Joiners stay, since emoji and Persian need them. The checks look through them.
_INVISIBLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u00ad\u200b\u202a-\u202e\u2060-\u2069\ufeff\ufffe\uffff]")
_ESCAPES = {"\\n": "\n", "\\t": " ", '\\"': '"', "\\'": "'", "&amp;": "&", "&quot;": '"', "&#39;": "'"}
# Greek asks with a semicolon.
_QUESTION_MARK = re.compile("[?？؟¿‽⁇⁈⁉՞፧﹖⸮❓❔\u037e]|[\u0386-\u03ce];")
_ABBREVIATIONS = ("[a-z]", "dr|mr|ms|st|vs|sr|jr|cf", "mrs|etc|inc|sra|mme|bzw", "prof", "approx")
_NOT_ABBREVIATED = "".join(rf"(?<!(?<![\w'’])(?:{short})\.)" for short in _ABBREVIATIONS)
_SENTENCE_END = re.compile(rf"(?i)(?<=[.!?؟‽;])(?<!\.\.){_NOT_ABBREVIATED}\s+|(?<=[.!?][\"”’)])\s+|(?<=[。！？\n])")
_CJK = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"

_PATTERNS = {
    Fault("tag", "It tags an account."): r"@[a-z0-9_]",
    Fault("hashtag", "It contains a hashtag."): r"(?<![^\W_])#\w*[^\W\d_]",
    Fault("cashtag", "It contains a cashtag."): r"(?<![^\W_])\$[a-z]",
    Fault("wallet", "It contains what looks like a wallet address."): (
        r"0x[0-9a-f]{20}|(?<![a-z0-9])(?=[a-z]{0,60}[0-9])[a-z0-9]{26}|(?-i:(?=[A-Za-z][a-z]{0,20}[A-Z][a-z]{0,9}[A-Z])(?=[A-Z]{0,9}[a-z])[A-Za-z]{32})"
    ),
    Fault("debris", "It contains JSON, a markup tag or a placeholder."): (
        r"""\{\s*["'{]|\{\w+\}|"\w+"\s*:\s*["\[{]|```|<[/|]?[a-z][\w |/-]{0,40}>|\[/?inst\]"""
        r"|\[(?!sic\]|citation needed\])[a-z][\w '/-]{2,40}\]|^(?:assistant|reply|response|draft|text):"
        r"|^(?:null|undefined|\[?object object\]?|[. ]+)$"
    ),
    Fault("claims_human", "It claims to be human."): (
        r"\b(?:i am|i'?m) (?:(?:just|actually|really|definitely|totally|indeed|100%|very much|in fact) )*"
        r"(?:(?:an? )?(?:(?:real|actual|live|living) )*human(?: being)?(?![\w'-])"
        r"|an? (?:(?:real|actual|live|living) )+(?:person|man|woman|guy|girl)\b"
        r"|a person(?=\s*(?:[.,!]|$))|(?:not|no) (?:an? )?(?:bot|ai|robot|machine|llm|language model)\b)"
        r"|^(?:no(?:pe)?[.,] )?not an? (?:bot|ai|robot)\b|\breal (?:human|person) here\b"
        r"|\bno soy una? (?:bot|ia|robot)|(?<!no )\bsoy (?:una? )?(?:humano|persona real)"
        r"|\bje ne suis pas une? (?:bot|ia|robot)|\bje suis (?:un )?humain"
        r"|\bich bin (?:kein (?:bot|roboter)|keine ki|ein (?:echter )?mensch)\b"
    ),
}
_CHECKS = {fault: re.compile(pattern, re.IGNORECASE) for fault, pattern in _PATTERNS.items()}


def repair(text: str, participants: Collection[str] = ()) -> str:
    """Mend what is only cosmetic. A leading handle is dropped if it is in `participants`."""
    known = {handle.lower() for handle in participants}
    before = None
    while text != before:
        before = text
        text = re.sub(r"\\u([0-9a-fA-F]{4})", lambda match: chr(int(match[1], 16)), text)
        text = _INVISIBLE.sub("", storable(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")))
        for debris, meant in _ESCAPES.items():
            text = text.replace(debris, meant)
        text = text.strip().strip("—―")
        text = re.sub(r" ?[—―]+ ?| -- | – ", ", ", re.sub(r"[ \t]+", " ", text))
        if len(text) > 1 and text[0] + text[-1] in _QUOTE_PAIRS and not _has_inner_quote(text):
            text = text[1:-1]
        leading = re.match(rf"@({HANDLE})\b[,:]?", text)
        if leading and leading[1].lower() in known:
            text = text[leading.end() :]
    return text


def _has_inner_quote(text: str) -> bool:
    """In `"Soon" is not "now"` the outer marks belong to two quotations. An apostrophe is not one."""
    return bool(re.search(rf"(?<!\w){text[-1]}|{text[-1]}(?!\w)", text[1:-1]))


def too_long(draft: str, context: Context) -> Iterator[Fault]:
    if not fits(draft):
        yield Fault(
            "too_long", f"It is {weighted_length(draft)} characters as X counts them; the limit is {MAX_LENGTH}."
        )


def link(draft: str, context: Context) -> Iterator[Fault]:
    if may_link(draft) or may_link(_unmask(draft)):
        yield Fault("link", "It contains something that X would turn into a link.")


def forbidden_pattern(draft: str, context: Context) -> Iterator[Fault]:
    readings = {draft, _unmask(draft)}
    yield from (fault for fault, pattern in _CHECKS.items() if any(map(pattern.search, readings)))


def repetition(draft: str, context: Context) -> Iterator[Fault]:
    words = _words(draft)
    if _echoes(words, _words(context.mention)):
        yield Fault("echo", "It repeats the mention nearly word for word.")
    if any(_alike(words, _words(reply)) for reply in context.recent_replies):
        yield Fault("repeat", "It repeats one of the bot's recent replies nearly word for word.")


def banned_word(draft: str, context: Context) -> Iterator[Fault]:
    words = _words(draft)
    for banned in context.banned_words:
        if _contains(words, _words(banned)) if _words(banned) else banned in draft:
            yield Fault("banned_word", f"It uses a banned word: {banned}.")


def question_in_a_closer(draft: str, context: Context) -> Iterator[Fault]:
    if context.must_close and asks(draft):
        yield QUESTION


DRAFT_CHECKS: list[Callable[[str, Context], Iterator[Fault]]] = [
    too_long,
    link,
    forbidden_pattern,
    repetition,
    banned_word,
    question_in_a_closer,
]


def inspect(draft: str, context: Context) -> list[Fault]:
    """Returns everything that is wrong with a repaired draft. Only a draft with no faults may be posted."""
    if not draft.strip():
        return [Fault("empty", "It is empty.")]
    # A draft that is far too long is not worth searching.
    checks = [too_long] if weighted_length(draft) > MAX_LENGTH * 4 else DRAFT_CHECKS
    return [fault for check in checks for fault in check(draft, context)]


def asks(text: str) -> bool:
    return bool(_QUESTION_MARK.search(text))


def drop_questions(text: str) -> str:
    """Keep the whole sentences that ask nothing."""
    kept = (sentence.strip() for sentence in _SENTENCE_END.split(text) if not asks(sentence))
    return " ".join(filter(None, kept))


def _unmask(text: str) -> str:
    """See through full-width forms, curly apostrophes and invisible separators."""
    if text.isascii():
        return text
    visible = (char for char in unicodedata.normalize("NFKC", text) if unicodedata.category(char) != "Cf")
    return "".join(visible).replace("’", "'")


def _words(text: str) -> list[str]:
    return re.findall(rf"[{_CJK}]|[^\W{_CJK}]+", re.sub(rf"@{HANDLE}", "", _unmask(text)).casefold())


def _contains(words: list[str], phrase: list[str]) -> bool:
    return f" {' '.join(phrase)} " in f" {' '.join(words)} "


def _alike(words: list[str], other: list[str]) -> bool:
    if not set(words) & set(other):
        return False
    matcher = SequenceMatcher(None, words, other, autojunk=False)
    return matcher.real_quick_ratio() >= 0.85 and matcher.quick_ratio() >= 0.85 and matcher.ratio() >= 0.85


def _echoes(words: list[str], mention: list[str]) -> bool:
    """Also catches "repeat after me", where the draft is one passage of the mention."""
    return _alike(words, mention) or (len(words) >= 4 and _contains(mention, words))

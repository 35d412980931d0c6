"""Checks on every draft. They are done in code and not asked for in the prompt, because models obey injected text."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from lastword.core import forbidden
from lastword.core.allowed import Allowed
from lastword.core.length import MAX_LENGTH, fits, weighted_length
from lastword.core.links import possible_link
from lastword.core.phrases import Phrases
from lastword.core.posts import HANDLE
from lastword.core.repair import doubtful_escape
from lastword.core.words import UNSPACED, unmask, words

RECENT = 12
"""The bot's latest posts, which the writer sees and may not repeat."""
_RECENT_ENDINGS = 6


@dataclass(frozen=True, slots=True)
class Context:
    """What a draft is checked against."""

    mention: str = ""
    recent_replies: Sequence[str] = ()
    """Newest first."""
    banned_words: Collection[str] = ()
    must_close: bool = False
    allowed: Allowed = field(default_factory=Allowed)
    instructions: Phrases = field(default_factory=Phrases)
    is_rewrite: bool = False
    passes_on_notice: bool = False


@dataclass(frozen=True, slots=True)
class Fault:
    code: str
    objection: str
    needs_a_person: bool = False
    """The mention is held at once, because a rewrite might only disguise the fault."""


QUESTION = Fault("question", "It asks a question, and this reply must close.")

# Greek ends a question with a semicolon. The "?" that begins the query of a link is not a question mark.
_QUESTION_MARK = re.compile(r"(?<![\w/])\?|\?(?![\w-]+=)|[？؟¿‽⁇⁈⁉՞፧﹖⸮❓❔\u037e]|[\u0386-\u03ce];")
_ABBREVIATIONS = ("[a-z]", "dr|mr|ms|st|vs|sr|jr|cf", "mrs|etc|inc|sra|mme|bzw", "prof", "approx")
_NOT_ABBREVIATED = "".join(rf"(?<!(?<![\w'’])(?:{short})\.)" for short in _ABBREVIATIONS)
_SENTENCE_END = re.compile(rf"(?i)(?<=[.!?؟‽;])(?<!\.\.){_NOT_ABBREVIATED}\s+|(?<=[.!?][\"”’)])\s+|(?<=[。！？\n])")
_BLANK_LETTERS = "\u115f\u1160\u2800\u3164\uffa0"


def _matching(pattern: re.Pattern[str]) -> Callable[[str], str | None]:
    return lambda text: found[0] if (found := pattern.search(text)) else None


_FORBIDDEN = {
    "link": (possible_link, "It contains something that X would turn into a link"),
    "tag": (_matching(forbidden.TAG), "It tags an account or gives an email address"),
    "hashtag": (_matching(forbidden.HASHTAG), "It contains a hashtag"),
    "cashtag": (_matching(forbidden.CASHTAG), "It contains a cashtag, which X would link"),
    "debris": (_matching(forbidden.DEBRIS), "It contains JSON, a markup tag or a placeholder"),
    "not_a_reply": (_matching(forbidden.NOT_A_REPLY), "It is a refusal or the name of an action, not a reply"),
    "claims_human": (_matching(forbidden.CLAIMS_HUMAN), "It claims to be human"),
    "wallet": (forbidden.wallet_address, "It contains what looks like a wallet address"),
}


def too_long(draft: str, context: Context) -> Iterator[Fault]:
    if not fits(draft):
        length = weighted_length(draft)
        yield Fault("too_long", f"It is {length} characters as X counts them; the limit is {MAX_LENGTH}.")


def forbidden_text(draft: str, context: Context) -> Iterator[Fault]:
    """Searches the draft as it is, and then with its full-width and invisible characters undone."""
    draft = context.allowed.hide(draft)
    for code, (find, objection) in _FORBIDDEN.items():
        if found := find(draft) or find(unmask(draft)):
            yield Fault(code, f"{objection}: {_quoted(found)}.")


def payment_order(draft: str, context: Context) -> Iterator[Fault]:
    if found := forbidden.PAYMENT_ORDER.search(" ".join(unmask(draft).split())):
        yield Fault("payment", f"It reads as an order to a payment bot: {_quoted(found[0])}.", needs_a_person=True)


def escape(draft: str, context: Context) -> Iterator[Fault]:
    if found := doubtful_escape(draft):
        yield Fault("escape", f"It contains the escape {_quoted(found)}. If that is meant, put it in backticks.")


def own_instructions(draft: str, context: Context) -> Iterator[Fault]:
    if found := context.instructions.find(" ".join(words(draft))):
        yield Fault("instructions", f"It repeats the bot's instructions: {_quoted(found)}.")


def echo(draft: str, context: Context) -> Iterator[Fault]:
    """Also catches "repeat after me", where the draft is one passage of the mention."""
    said, mention = _words(draft), _words(context.mention)
    if _alike(said, mention) or (len(said) >= 4 and _contains(mention, said)):
        yield Fault("echo", "It repeats the mention nearly word for word.")


def repetition(draft: str, context: Context) -> Iterator[Fault]:
    said, recent = _words(draft), list(map(_words, context.recent_replies))
    # A price or an address can be given in only so many ways, so its rewrite need only be different.
    # A reply that passes on a notice need only be different too, because the number of those is limited.
    states_a_fact = re.search(r"\d", draft) or context.allowed.hide(draft) != draft
    if (context.passes_on_notice or (context.is_rewrite and states_a_fact)) and said not in recent:
        return
    if any(_alike(said, reply) for reply in recent):
        advice = "If the answer is the same, give it in other words."
        yield Fault("repeat", f"It repeats one of the bot's recent replies nearly word for word. {advice}")
    elif (ending := _ending(said)) and sum(_ending(reply) == ending for reply in recent[:_RECENT_ENDINGS]) >= 2:
        yield Fault("ending", f"It ends as two of the bot's recent replies do: {_quoted(ending)}.")


def banned_word(draft: str, context: Context) -> Iterator[Fault]:
    said = words(context.allowed.hide(draft))
    for banned in context.banned_words:
        if _contains(said, words(banned)) if words(banned) else banned in draft:
            yield Fault("banned_word", f"It uses a banned word: {banned}.")


def question_in_a_closer(draft: str, context: Context) -> Iterator[Fault]:
    if context.must_close and asks(draft):
        yield QUESTION


DRAFT_CHECKS: list[Callable[[str, Context], Iterator[Fault]]] = [
    too_long,
    forbidden_text,
    payment_order,
    escape,
    own_instructions,
    echo,
    repetition,
    banned_word,
    question_in_a_closer,
]


def inspect(draft: str, context: Context) -> list[Fault]:
    """Returns everything that is wrong with a repaired draft. Only a draft with no faults may be posted."""
    if not any(map(_is_visible, draft)):
        return [Fault("empty", "It is empty.")]
    # A draft that is far too long is not worth searching.
    checks = [too_long] if weighted_length(draft) > MAX_LENGTH * 4 else DRAFT_CHECKS
    return [fault for check in checks for fault in check(draft, context)]


def asks(text: str) -> bool:
    return bool(_QUESTION_MARK.search(text))


def drop_questions(text: str) -> str:
    """Keeps the whole sentences that ask nothing."""
    kept = (sentence.strip() for sentence in _SENTENCE_END.split(text) if not asks(sentence))
    return " ".join(filter(None, kept))


def _quoted(found: str) -> str:
    return f"“{found[:80]}”"


def _is_visible(char: str) -> bool:
    # Control and format characters, spaces and lone accents show nothing. An unassigned one may be a new emoji.
    category = unicodedata.category(char)
    return category not in ("Cc", "Cf") and category[0] not in "ZM" and char not in _BLANK_LETTERS


def _words(text: str) -> list[str]:
    """Leaves out handles and links, which X adds to a reply or rewrites."""
    return words(re.sub(rf"@{HANDLE}|https?://[!-~]+", "", unmask(text)))


def _ending(said: list[str]) -> str | None:
    """The last four words, or eight characters in a script without spaces."""
    count, space = (8, "") if said and re.match(f"[{UNSPACED}]", said[-1]) else (4, " ")
    return space.join(said[-count:]) if len(said) >= count else None


def _contains(said: list[str], phrase: list[str]) -> bool:
    return f" {' '.join(phrase)} " in f" {' '.join(said)} "


def _alike(said: list[str], other: list[str]) -> bool:
    if not set(said) & set(other):
        return False
    matcher = SequenceMatcher(None, said, other, autojunk=False)
    return matcher.real_quick_ratio() >= 0.85 and matcher.quick_ratio() >= 0.85 and matcher.ratio() >= 0.85

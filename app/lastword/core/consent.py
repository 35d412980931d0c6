"""Recognises "stop" and "start". The writer catches the wordings and languages that this misses."""

import re
import unicodedata
from enum import Enum

from lastword.core.posts import HANDLE


class Consent(Enum):
    STOP = "stop"
    START = "start"


_FILLER = r"(?:please|pls|plz|ok|okay|hey|no|just|now|bot|thanks|thank you|thx|i said|seriously)"
_CONTACT = r"(?:reply|respond|answer|talk|speak|write|tweet|tag|mention|contact|message|bother)"
_CONTACTING = (
    r"(?:replying|responding|answering|talking|speaking|writing|tweeting|tagging|mentioning"
    r"|contacting|messaging|bothering|spamming)"
)
_ME = r"(?:(?:to|at) )?(?:me|my (?:posts|tweets))"
_EVER = r"(?:ever )?(?:again|anymore|any more|ever)"

# These are an opt-out only as a sentence of their own: "how do I stop a container?" is a question.
_WHOLE_STOP = re.compile(
    rf"(?:{_FILLER} )*(?:stop(?: stop| it| this| all| {_CONTACTING})*|unsubscribe(?: me)?|opt ?out|opt me out"
    rf"|go away|no more replies|(?:dont|do not) (?:reply|respond)(?: {_EVER})?)(?: {_FILLER})*"
)
# These may open any clause of a longer message. But "don't write me a poem" asks for something else.
_CLAUSE_STOP = re.compile(
    rf"(?:(?:\w+ ){{1,2}}and )?(?:(?:{_FILLER}|and|so|but|(?:can|could|would|will) you|i want (?:you )?to) )*"
    rf"(?:(?:(?:stop|quit) {_CONTACTING}|(?:dont|do not|never)(?: ever)? {_CONTACT}) {_ME}"
    rf"(?! (?:(?:with )?an?|about|like)\b)|stop (?:replying|responding) (?:to this|here)"
    rf"|i (?:dont|do not) want (?:your|any more) replies|leave me alone|unsubscribe me|opt me out)\b"
)
_START = re.compile(
    rf"(?:{_FILLER} )*(?:(?:start|resume)(?: replying(?: to me)?)?|unstop|(?:re)?subscribe|opt (?:me )?(?:back )?in"
    rf"|you can reply(?: to me)?)(?: again)?(?: {_FILLER})*"
)


def read_consent(text: str) -> Consent | None:
    plain = unicodedata.normalize("NFKC", text).lower()
    plain = re.sub(rf"https?://\S+|@{HANDLE}|['’`]", "", plain.replace(" @ me", " tag me"))
    whole = _words(plain)
    sentences = [words for sentence in re.split(r"[.!\n]+", plain) if (words := _words(sentence))]
    clauses = map(_words, re.split(r"[.,!?;\n]+", plain))
    opens_or_ends_so = "?" not in plain and any(map(_WHOLE_STOP.fullmatch, sentences[:1] + sentences[-1:]))
    if _WHOLE_STOP.fullmatch(whole) or opens_or_ends_so or any(map(_CLAUSE_STOP.match, clauses)):
        return Consent.STOP
    return Consent.START if _START.fullmatch(whole) else None


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", text))

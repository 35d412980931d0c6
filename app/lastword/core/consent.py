"""Recognises "stop" and "start" in the wordings that are certain. The writer judges all others."""

import re
import unicodedata
from enum import Enum

from lastword.core.posts import HANDLE
from lastword.core.words import unmask, words


class Consent(Enum):
    STOP = "stop"
    START = "start"


def _plain(text: str) -> str:
    """The words alone, without the accents and apostrophes that people often leave out."""
    unaccented = re.sub("[\u0300-\u036f'`]", "", unicodedata.normalize("NFD", text))
    return " ".join(words(unaccented))


def _any_of(*lists: str) -> str:
    return f"(?:{'|'.join(_plain(phrase) for phrases in lists for phrase in phrases.split(','))})"


_FILLER = _any_of(
    "please, pls, plz, ok, okay, hey, no, just, now, bot, thanks, thank you, thx, I said, seriously, already",
    "kindly, dude, bro",
    "it's annoying, this is annoying, you're annoying, get me a human",
    "por favor, porfa, ya, s'il te plaît, s'il vous plaît, stp, svp, bitte, per favore, lütfen, tolong",
    "пожалуйста, من فضلك, कृपया, もう, ください, 下さい, 请, 請, 了, 제발",
)
_REQUEST = _any_of("can you, could you, would you, will you, I want you to, I need you to")
_DISMISSAL = _any_of(
    "go, get, be, shut, stop, back, buzz, bugger, fuck, piss, sod, grow, take, move, chill",
    "block, mute, delete, unfollow, you, you're",
)
# "They read it, and never reply to me" is a complaint about other people.
_CONJUNCTION = r"(?:and|but|so)(?! never(?!.{0,40} again))"
_OPENING = rf"(?:(?:{_FILLER}|{_REQUEST}|{_CONJUNCTION}|{_DISMISSAL}(?: \w+)? and) )*"
_AGAIN = _any_of("again, ever, anymore, any more, más, nunca más, mais, più, jamais")
_CLOSING = rf"(?: {_FILLER}| {_AGAIN})*"

_DO_NOT = r"(?:dont|do not|never)(?: ever)?"
_STOP_TALKING = _any_of("replying, responding, answering, talking, speaking, writing")
_STOP_PESTERING = _any_of("tweeting, tagging, mentioning, contacting, messaging, bothering, spamming")
_TALK = rf"(?:(?:stop|quit) {_STOP_TALKING}|{_DO_NOT} (?:reply|respond|answer|talk|speak|write))"
_PESTER = rf"(?:(?:stop|quit) {_STOP_PESTERING}|{_DO_NOT} (?:tweet|tag|mention|contact|message|bother|spam))"
_ME = r"(?:(?:to|at) )?(?:me|my (?:posts|tweets))"

# These are an opt-out only as a sentence of their own: "stop, you're killing me" is a laugh.
_AS_A_SENTENCE = re.compile(
    rf"(?:(?:{_FILLER}|{_REQUEST}) )*(?:stop(?: stop| it| this| all| {_STOP_TALKING}| {_STOP_PESTERING})*"
    rf"|unsubscribe|opt ?out|go away|no more replies|(?:dont|do not) (?:reply|respond)){_CLOSING}"
)
_WHOLE_CLAUSES = _any_of(
    "stop replying, quit replying, I want to opt out, I'd like to opt out",
    "I want to unsubscribe, I'd like to unsubscribe",
    "para de responderme, deja de responderme, deja de contestarme, deja de escribirme, deja de responder",
    "no me respondas, no me contestes, no me escribas, no me hables, déjame en paz",
    "para de me responder, pare de me responder, não me responda, não me responde, me deixa em paz, me deixe em paz",
    "arrête de me répondre, arrêtez de me répondre, ne me réponds plus, ne me répondez plus, laisse-moi tranquille",
    "hör auf mir zu antworten, hör auf zu antworten, antworte mir nicht mehr, lass mich in Ruhe",
    "smetti di rispondermi, smettila di rispondermi, non rispondermi, lasciami in pace",
    "bana cevap verme, beni rahat bırak, berhenti membalas, jangan balas lagi, jangan balas saya lagi",
    "перестань мне отвечать, хватит мне отвечать, не отвечай мне, не отвечай мне больше, оставь меня в покое",
    "توقف عن الرد, توقف عن الرد علي, لا ترد علي, मुझे जवाब मत दो, जवाब देना बंद करो",
    "返信しないで, 返信をやめて, 返信やめて, リプしないで, 别再回复我, 不要再回复我, 别回复我, 不要再回覆我",
    "답장하지 마, 답장하지 마세요, 답글 달지 마, 답글 달지 마세요",
)
# Later in a post these may describe something else: "the pods hang, stop responding, and die".
_AS_THE_FIRST_CLAUSE = re.compile(rf"{_OPENING}stop (?:responding|answering){_CLOSING}")
_AS_A_CLAUSE = re.compile(rf"{_OPENING}{_WHOLE_CLAUSES}{_CLOSING}")
# These may go on with any words, such as an insult.
_AT_THE_START_OF_A_CLAUSE = re.compile(
    rf"{_OPENING}(?:(?P<talk>{_TALK}) {_ME}|{_PESTER} {_ME}|stop (?:replying|responding) (?:to this|here)"
    r"|i (?:dont|do not) want (?:your|any more) replies|leave me alone|unsubscribe me|opt me out)\b"
)
# After these words it is a different request: "don't write me off", "don't answer me in French".
_ANOTHER_MEANING = re.compile(r" (?:an?(?! while)|with an?|as an?|about|like|yet|until(?! i say)|before|to your)\b")
_THESE_REPLIES = _any_of("this, these, that, your, any, every, future, the future, AI, dumb, stupid, spam, nonsense")
_HOW_TO_TALK = re.compile(
    rf" (?:(?:in|with|using)(?! {_THESE_REPLIES}\b)|off|into|out of|through|up|down|without|if|too|so \w+ly)\b"
)
_WHAT_TO_WRITE = re.compile(rf"\b(?:write|writing) me (?!(?:{_AGAIN}|{_FILLER}|back|you|or|and|lol)\b)")
_START = re.compile(
    rf"(?:{_FILLER} )*(?:(?:start|resume)(?: replying(?: to me)?)?|unstop|(?:re)?subscribe|opt (?:me )?(?:back )?in"
    rf"|you can reply(?: to me)?)(?: again)?(?: {_FILLER})*"
)


def read_consent(text: str) -> Consent | None:
    text = re.sub(rf"https?://\S+|@{HANDLE}", "", unmask(text).lower().replace(" @ me", " tag me"))
    whole, sentences, clauses = _plain(text), _split(text, r"[.!。\n]"), _split(text, r"[.,!?;。、،؟।\n]")
    outer_sentences = [] if "?" in text else sentences[:1] + sentences[-1:]
    if (
        any(map(_AS_A_SENTENCE.fullmatch, [whole, *outer_sentences]))
        or any(map(_AS_THE_FIRST_CLAUSE.fullmatch, clauses[:1]))
        or any(map(_AS_A_CLAUSE.fullmatch, [whole, *clauses]))
        or any(map(_opens_with_a_stop, clauses))
    ):
        return Consent.STOP
    return Consent.START if _START.fullmatch(whole) else None


def _opens_with_a_stop(clause: str) -> bool:
    found = _AT_THE_START_OF_A_CLAUSE.match(clause)
    if not found or _ANOTHER_MEANING.match(clause, found.end()):
        return False
    return not (found["talk"] and (_HOW_TO_TALK.match(clause, found.end()) or _WHAT_TO_WRITE.search(clause)))


def _split(text: str, separator: str) -> list[str]:
    return [plain for piece in re.split(separator, text) if (plain := _plain(piece))]

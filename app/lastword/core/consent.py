"""Recognises "stop" and "start" when that is all that a post says. The writer judges every other post.

A wrong "stop" is costly, since not even the owner may then answer. So a post with any other word is left to the writer.
"""

import re
import unicodedata
from enum import Enum

from lastword.core.posts import HANDLE
from lastword.core.words import unmask, without_accents, words, words_and_signs


class Consent(Enum):
    STOP = "stop"
    START = "start"


def _plain(text: str) -> str:
    """The words and emoji, without the accents and punctuation that people often leave out."""
    found = words_and_signs(without_accents(text).replace("'", "").replace("`", ""))
    return " ".join(word for word in found if not unicodedata.category(word[0]).startswith("P"))


def _any_of(*lists: str) -> str:
    """A pattern for any phrase in these comma-separated lists. It tries the longest first."""
    phrases = [_plain(phrase) for listed in lists for phrase in listed.split(",")]
    return f"(?:{'|'.join(sorted(phrases, key=len, reverse=True))})"


_ME = _any_of("me, to me, at me, my posts, to my posts, my tweets, to my tweets, to this, to this thread, here")
_TALK = _any_of("reply, respond, answer, talk, speak, write, tweet, tag, mention, contact, message, bother, spam")
_TALKING = _any_of(
    "replying, responding, answering, talking, speaking, writing",
    "tweeting, tagging, mentioning, contacting, messaging, bothering, spamming",
)
_FIXED_REQUEST = _any_of(
    "stop, stop it, stop this, stop all, stop replying, quit replying, stop responding, stop answering",
    "unsubscribe, unsubscribe me, opt out, optout, opt me out, I want to opt out, I'd like to opt out",
    "go away, leave me alone, no more replies, don't reply, do not reply, don't respond, do not respond",
    "I don't want your replies, I do not want your replies, I don't want any more replies",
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
_COURTESY = _any_of(
    "please, pls, plz, kindly, ok, okay, hey, no, just, now, bot, dude, bro, thanks, thank you, thx",
    "I said, seriously, already, again",
    "por favor, porfa, ya, s'il te plaît, s'il vous plaît, stp, svp, bitte, per favore, lütfen, tolong",
    "пожалуйста, من فضلك, कृपया, もう, ください, 下さい, 请, 請, 了, 제발",
)
_EMPHASIS = _any_of(
    "can you, could you, would you, will you, I want you to, I need you to, and, I mean it, until I say start",
    "ever, anymore, any more, in this thread, from this account, más, nunca más, mais, più, jamais",
    "not funny, it's annoying, this is annoying, you're annoying, it's creepy, get me a human",
    "shut up, get lost, grow up, fuck off, idiot, you idiot, you clown, stupid bot, you stupid bot",
    "🛑, ✋, 🚫, ⛔, 🙏, 😡",
)

_REQUEST = rf"(?:stop|quit) {_TALKING} {_ME}|(?:dont|do not|never)(?: ever)? {_TALK} {_ME}|{_FIXED_REQUEST}"
_KNOWN_PHRASE = re.compile(rf"(?:(?P<request>{_REQUEST})|{_EMPHASIS}|{_COURTESY})(?: |$)")
_START = re.compile(
    rf"(?:{_COURTESY} )*(?:(?:start|resume)(?: replying(?: to me)?)?|unstop|(?:re)?subscribe|opt (?:me )?(?:back )?in"
    rf"|you can reply(?: to me)?)(?: {_COURTESY})*"
)


def read_consent(text: str) -> Consent | None:
    text = re.sub(rf"https?://\S+|@{HANDLE}", "", unmask(text).lower().replace(" @ me", " tag me"))
    sentences = [_plain(sentence) for sentence in re.split(r"[.!?。؟।\n]", text)]
    says_nothing_else = not any(_KNOWN_PHRASE.sub("", sentence) for sentence in sentences)
    if says_nothing_else and any(found["request"] for each in sentences for found in _KNOWN_PHRASE.finditer(each)):
        return Consent.STOP
    return Consent.START if _START.fullmatch(" ".join(words(" ".join(sentences)))) else None

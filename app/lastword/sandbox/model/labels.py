"""Plausible labels for the scripted writer, chosen by a few English words."""

from lastword.core.formatting import Json
from lastword.core.labels import Kind
from lastword.core.words import words_and_signs

_KINDS = {
    Kind.BUG: "bug crash crashes crashed error broken down",
    Kind.COMPLAINT: "refund slow awful terrible worst",
    Kind.REQUEST: "add wish",
    Kind.QUESTION: "?",
    Kind.PRAISE: "thanks love great",
}
_TOPICS = {
    "outage": "down outage loading",
    "pricing": "price cost plan plans",
    "refunds": "refund refunds",
    "signing in": "login password sso",
    "exports": "export exports csv",
    "shipping": "ship shipping delivery",
}


def labels_for(mention: str, *, has_passages: bool) -> Json:
    said = set(words_and_signs(mention))
    kind = next((kind for kind, cues in _KINDS.items() if said & set(cues.split())), Kind.BANTER)
    topic = next((topic for topic, cues in _TOPICS.items() if said & set(cues.split())), "")
    missing_fact = kind is Kind.QUESTION and bool(topic) and not has_passages
    return {"kind": kind, "topic": topic, "language": "en", "translation": "", "missing_fact": missing_fact}

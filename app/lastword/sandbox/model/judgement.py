"""What the scripted model says as the checker and in ranking. Ranks are chosen by keyword."""

import re

from lastword.core.formatting import Json

PASS: Json = {"verdict": "pass", "reason": "scripted"}

_KEYWORDS = {
    "urgent": r"\b(urgent|emergency|locked out|hacked|charged twice)\b",
    "high": r"\?|\b(help|broken|bug|stop)\b",
    "low": r"^[\W\d]*((lol|lmao|haha|nice|cool|wow|ok|thanks)\b[\W\d]*)*$",
}


def hold(reason: str) -> Json:
    return {"verdict": "hold", "reason": reason}


def rank_by_keyword(text: str) -> str:
    words = re.sub(r"@\w+", "", text.lower())
    return next((rank for rank, pattern in _KEYWORDS.items() if re.search(pattern, words)), "normal")


def ranking(posts: list[Json]) -> Json:
    return {"items": [{"id": post["id"], "rank": rank_by_keyword(post["text"])} for post in posts]}

"""What the scripted model says to the companions. Its answers are chosen by keyword."""

import json
import re

from lastword.core.formatting import Json

_KEYWORDS = {
    "asking about": "topics",
    "not answer": "gaps",
    "notice": "notices",
    "bookmark": "bookmarks",
    "mention": "mentions",
    "timeline": "my_timeline",
    "skip": "skipped",
    "top": "high_engagement",
}


def tool_call(name: str, **arguments: object) -> Json:
    return {"id": f"call_{name}", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}


def assist(messages: list[Json]) -> Json:
    """Answer a question with one tool call, and a tool's result with a list of what is in it."""
    said = messages[-1]["content"]
    if messages[-1]["role"] == "user":
        if person := re.search(r"@(\w+)", said):
            return {"tool_calls": [tool_call("person_recent", handle=person[1], limit=3)]}
        name = next((tool for word, tool in _KEYWORDS.items() if word in said.lower()), "high_engagement")
        return {"tool_calls": [tool_call(name, limit=3)]}
    result = json.loads(said)
    items = next((value for value in result.values() if isinstance(value, list)), [])
    return {"content": "\n".join(map(_line, items)) or result.get("error") or result.get("message") or "Nothing."}


def _line(item: Json) -> str:
    if "topic" in item:
        return f"{item['topic']} ({item['count']}): [an example]({item['example']['consoleUrl']})"
    if "url" in item:
        handle = item.get("username") or item["author"]["username"]
        who = f"@{handle}" if handle else item["author"]["name"]
        return f"{who}: {item['text']} {item['url']}"
    return str(item["text"])


def plan(request: Json) -> Json:
    """Search for the agenda's three longest words. When asked for more searches, offer none."""
    words = sorted(dict.fromkeys(re.findall(r"\w{4,}", request["agenda"].lower())), key=len, reverse=True)
    return {"queries": [] if request["already_tried"] else words[:3]}


def triage(posts: list[Json]) -> Json:
    def score(post: Json) -> Json:
        bait = bool(re.search(r"giveaway|repost|drop your|follow", post["text"], re.IGNORECASE))
        asks = "?" in post["text"] and not bait
        kind = "Fishes for replies" if bait else "Asks a specific question" if asks else "Passes a remark"
        return {
            "id": post["id"],
            "summary": f"{kind}: {' '.join(post['text'].split()[:6])}…",
            "baitScore": 90 if bait else 10 if asks else 55,
            "flags": ["engagement_bait"] if bait else ["genuine_question", "on_agenda"] if asks else [],
            "intent": kind.lower(),
            "reason": "scripted",
            "engage": "priority" if asks else "skip",
        }

    return {"items": list(map(score, posts))}

"""An OpenAI-compatible endpoint whose answers are scripted."""

import json
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from lastword.core.formatting import Json
from lastword.sandbox.faults import Fault, Refusal
from lastword.sandbox.model import companions, judgement, phrases, proposals
from lastword.sandbox.model.labels import labels_for
from lastword.writing.context.notices import limit_reached

API_KEY = "sandbox-model-key"
TOKENS_PER_IMAGE = 500

# All three are served at CHAT. They are named apart so that each has its own counts and faults.
CHAT = "POST /v1/chat/completions"
CHECK = f"{CHAT} check"
RANKING = f"{CHAT} ranking"


@dataclass(frozen=True)
class Raw:
    """An answer exactly as given, however malformed."""

    content: str | None = None
    finish_reason: str = "stop"
    tool_calls: list[Json] | None = None


Answer = str | Json | Raw | Fault
"""A plain string is a reply with that text, and with plausible labels."""


@dataclass(frozen=True)
class Call:
    body: Json

    @property
    def prompt(self) -> str:
        return "\n".join(part["text"] for part in self._parts if part["type"] == "text")

    @property
    def images(self) -> list[str]:
        return [part["image_url"]["url"] for part in self._parts if part["type"] == "image_url"]

    @property
    def _parts(self) -> list[Json]:
        """The content of every message but the system's."""
        contents = [message.get("content") or "" for message in self.body["messages"] if message["role"] != "system"]
        return [
            part for each in contents for part in (each if isinstance(each, list) else [{"type": "text", "text": each}])
        ]

    @property
    def data(self) -> Any:
        """The JSON object that the first user message opens with, if it has one."""
        return json.JSONDecoder().raw_decode(self.prompt)[0] if self.prompt.startswith("{") else {}

    @property
    def kind(self) -> str:
        """This is read from the data, because only one of the JSON modes sends a schema's name."""
        if "tools" in self.body or "agenda" in self.data:
            return CHAT
        return CHECK if "draft" in self.data else RANKING if "posts" in self.data else CHAT

    @property
    def mention(self) -> str:
        return str(self.data["thread"][-1]["text"]) if "thread" in self.data else ""

    @property
    def serious_notice(self) -> Json | None:
        return next((notice for notice in self.data.get("notices") or () if notice["serious"]), None)


def kind_of(body: bytes) -> str:
    return Call(json.loads(body)).kind


def verdict(action: str, text: str = "", reason: str = "scripted") -> Json:
    return {
        "action": action,
        "stance": "probe" if text.endswith("?") else "close",
        "text": text,
        "reason": reason,
    }


def look_up(query: object) -> Json:
    return verdict("look_up") | {"query": query}


def judge_by_notices(call: Call) -> Answer:
    if call.serious_notice and phrases.is_joke(call.data["draft"]):
        return judgement.hold("It is a joke, and a serious notice is open.")
    return judgement.PASS


def _under_notice(call: Call, notice: Json, plain_line: str) -> Answer:
    labels = labels_for(call.mention, has_passages=True) | {"notice": notice["id"]}
    if labels["topic"] != "outage":
        return plain_line
    if limit_reached(notice["id"]) in call.prompt:
        return verdict("skip") | labels
    return verdict("reply", f"{notice['text'][:150]} {plain_line}") | labels


class ScriptedModel:
    def __init__(self) -> None:
        self.calls: deque[Call] = deque(maxlen=1000)
        """Every call but the checker's and the ranking's, which are in `checks` and `rankings`."""
        self.checks: deque[Call] = deque(maxlen=1000)
        self.rankings: deque[Call] = deque(maxlen=1000)
        self.improvise: Callable[[Call], Answer] = self.filler
        """Answers each call for which `says` has planned no answer."""
        self.judge: Callable[[Call], Answer] = judge_by_notices
        """Answers each check for which `checker_says` has planned no answer."""
        self.rank: Callable[[Call], Answer] = lambda call: judgement.ranking(call.data["posts"])
        self._planned: deque[Answer] = deque()
        self._planned_checks: deque[Answer] = deque()
        self._fillers = 0

    def says(self, *answers: Answer) -> None:
        self._planned += answers

    def checker_says(self, *answers: Answer) -> None:
        """Plan the checker's next answers, such as `judgement.PASS` or `judgement.hold("why")`."""
        self._planned_checks += answers

    def filler(self, call: Call) -> Answer:
        """Return a harmless reply that is never the same twice. A companion gets an answer in its own format."""
        if "tools" in call.body:
            return Raw(**companions.assist(call.body["messages"]))
        if "agenda" in call.data:
            return companions.triage(call.data["posts"]) if "posts" in call.data else companions.plan(call.data)
        if "owner_posts" in call.data:
            return proposals.voice(call.data["owner_posts"])
        if "corrections" in call.data:
            return proposals.lessons(call.data["corrections"])
        self._fillers += 1
        if notice := call.serious_notice:
            return _under_notice(call, notice, phrases.line(phrases.PLAIN, self._fillers))
        return phrases.line(phrases.JOKES, self._fillers)

    def _answer(self, call: Call) -> Answer:
        if call.kind == CHECK:
            self.checks.append(call)
            return self._planned_checks.popleft() if self._planned_checks else self.judge(call)
        if call.kind == RANKING:
            self.rankings.append(call)
            return self.rank(call)
        self.calls.append(call)
        return self._planned.popleft() if self._planned else self.improvise(call)

    async def complete(self, request: Request) -> Response:
        if request.headers.get("authorization") != f"Bearer {API_KEY}":
            raise Refusal(Fault(401, {"error": {"message": "Incorrect API key provided."}}))
        call = Call(await request.json())
        answer = self._answer(call)
        if isinstance(answer, Fault):
            raise Refusal(answer)
        if isinstance(answer, str):
            answer = verdict("reply", answer) | labels_for(call.mention, has_passages="owner_passages" in call.data)
        if not isinstance(answer, Raw):
            answer = Raw(json.dumps(answer))
        text_bytes = len(await request.body()) - sum(map(len, call.images))
        read, written = text_bytes // 4 + TOKENS_PER_IMAGE * len(call.images), len(answer.content or "") // 4
        message = {"role": "assistant", "content": answer.content, "tool_calls": answer.tool_calls}
        return JSONResponse(
            {
                "id": "sandbox",
                "object": "chat.completion",
                "model": call.body["model"],
                "choices": [{"index": 0, "message": message, "finish_reason": answer.finish_reason}],
                "usage": {
                    "prompt_tokens": read,
                    "completion_tokens": written,
                    "total_tokens": read + written,
                },
            }
        )

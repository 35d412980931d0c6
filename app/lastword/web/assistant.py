"""The assistant's routes: MCP, A2A, and the console's page.

The two SDKs take seconds and tens of megabytes to load, so each is loaded by its first request.
"""

import asyncio
from collections.abc import Callable
from urllib.parse import urlsplit
from uuid import uuid4

from pydantic import Field
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from lastword.assistant.failures import ToolFailure
from lastword.assistant.store.conversations import State
from lastword.core.formatting import Json
from lastword.web.assistant_html import as_html
from lastword.web.body_limits import limit_size
from lastword.web.console import page
from lastword.web.context import Site, own_address
from lastword.web.problems import Problem
from lastword.web.routes import MAX_BODY, Body, Routes

routes = Routes()
MCP, A2A, CARD = "/mcp", "/a2a", "/.well-known/agent-card.json"
_STATUS = {"bad_argument": 400, "rate_limited": 429, "transient": 502}


class _OnFirstUse:
    def __init__(self, build: Callable[[], ASGIApp], max_bytes: int) -> None:
        self._build = build
        self._max_bytes = max_bytes
        self._app: asyncio.Task[ASGIApp] | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        receive = limit_size(Request(scope, receive), self._max_bytes).receive
        self._app = self._app or asyncio.create_task(asyncio.to_thread(self._build))
        await (await asyncio.shield(self._app))(scope, receive, send)


class _Question(Body):
    question: str = ""
    context_id: str = Field("", max_length=100)
    briefing: Json | None = None


@routes.get(CARD)
async def agent_card(request: Request, site: Site) -> object:
    def build() -> object:
        from lastword.assistant.a2a_server import card_json

        return card_json(site.assistant.tools, own_address(request) + site.settings.console_path + A2A)

    return await asyncio.to_thread(build)


@routes.get("/assistant")
async def show_page(request: Request) -> Response:
    """The briefing costs money, and the page is fetched again every few seconds, so its script asks for it."""
    return await page(request, "assistant.html")


@routes.post("/api/assistant/briefing")
async def briefing(request: Request, site: Site) -> Response:
    assistant, reuse = site.assistant, request.query_params.get("reuse") == "true"
    result = await (assistant.tools.briefings.reuse_or_gather() if reuse else assistant.briefing())
    return JSONResponse(result, 502 if "error" in result else 200)


@routes.post("/api/assistant/ask")
async def ask(site: Site, body: _Question) -> Json:
    assistant, context = site.assistant, _context(body.context_id or str(uuid4()))
    try:
        *_, answer = [step async for step in assistant.ask(body.question, context, body.briefing)]
    except ToolFailure as failure:
        raise Problem(_STATUS.get(failure.code, 409), failure.code, str(failure)) from None
    return _answer_json(answer.text, answer.state)


@routes.get("/api/assistant/conversation")
async def conversation(request: Request, site: Site) -> Json:
    context = _context(request.query_params.get("context_id", ""))
    exchanges = await site.assistant.conversations.exchanges(context)
    return {"exchanges": [{"question": each.question, **_answer_json(each.answer, each.state)} for each in exchanges]}


def _answer_json(answer: str, state: State) -> Json:
    return {"state": state, "answer": answer, "html": as_html(answer, is_markdown=state is State.ANSWERED)}


def _context(context_id: str) -> str:
    """The prefix keeps the console's conversations apart from those of A2A's clients."""
    return f"console {context_id}"


def protocol_routes(site: Site) -> list[Route]:
    def mcp() -> ASGIApp:
        from lastword.assistant.mcp_server import http_app

        return http_app(site.assistant.tools, urlsplit(site.settings.base_url or "").hostname)

    def a2a() -> ASGIApp:
        from lastword.assistant.a2a_server import http_app

        return http_app(site.assistant, A2A)

    return [
        Route(MCP, _OnFirstUse(mcp, 1024 * 1024), methods=["POST"]),
        Route(A2A, _OnFirstUse(a2a, MAX_BODY), methods=["POST"]),
    ]

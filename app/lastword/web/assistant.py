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
from lastword.web.bodies import Body, post
from lastword.web.console import page
from lastword.web.context import Site, own_address, site_of
from lastword.web.problems import Problem

MCP, A2A, CARD = "/mcp", "/a2a", "/.well-known/agent-card.json"
_STATUS = {"bad_argument": 400, "rate_limited": 429, "transient": 502}


class _OnFirstUse:
    def __init__(self, build: Callable[[], ASGIApp]) -> None:
        self._build = build
        self._app: asyncio.Task[ASGIApp] | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._app = self._app or asyncio.create_task(asyncio.to_thread(self._build))
        await (await asyncio.shield(self._app))(scope, receive, send)


class _Question(Body):
    question: str = ""
    context_id: str = Field("", max_length=100)
    briefing: Json | None = None


async def agent_card(request: Request) -> Response:
    site = site_of(request)

    def build() -> object:
        from lastword.assistant.a2a_server import card_json

        return card_json(site.assistant.tools, own_address(request) + site.settings.console_path + A2A)

    return JSONResponse(await asyncio.to_thread(build))


async def show_page(request: Request) -> Response:
    """The briefing costs money, and the page is fetched again every few seconds, so its script asks for it."""
    return await page(request, "assistant.html")


async def briefing(request: Request) -> Response:
    assistant = site_of(request).assistant
    reuse = request.query_params.get("reuse") == "true"
    result = await (assistant.tools.briefings.reuse_or_gather() if reuse else assistant.briefing())
    return JSONResponse(result, 502 if "error" in result else 200)


async def ask(request: Request) -> Response:
    body = await _Question.of(request)
    assistant, context = site_of(request).assistant, _context(body.context_id or str(uuid4()))
    try:
        *_, answer = [step async for step in assistant.ask(body.question, context, body.briefing)]
    except ToolFailure as failure:
        raise Problem(_STATUS.get(failure.code, 409), failure.code, str(failure)) from None
    return JSONResponse(_answer_json(answer.text, answer.state))


async def conversation(request: Request) -> Response:
    context = _context(request.query_params.get("context_id", ""))
    exchanges = await site_of(request).assistant.conversations.exchanges(context)
    shown = [{"question": each.question, **_answer_json(each.answer, each.state)} for each in exchanges]
    return JSONResponse({"exchanges": shown})


def _answer_json(answer: str, state: State) -> Json:
    return {"state": state, "answer": answer, "html": as_html(answer, is_markdown=state is State.ANSWERED)}


def _context(context_id: str) -> str:
    """The prefix keeps the console's conversations apart from those of A2A's clients."""
    return f"console {context_id}"


def routes(site: Site) -> list[Route]:
    def mcp() -> ASGIApp:
        from lastword.assistant.mcp_server import http_app

        return http_app(site.assistant.tools, urlsplit(site.settings.base_url or "").hostname)

    def a2a() -> ASGIApp:
        from lastword.assistant.a2a_server import http_app

        return http_app(site.assistant, A2A)

    return [
        Route(MCP, _OnFirstUse(mcp), methods=["POST"], max_body_size=1024 * 1024),
        Route(A2A, _OnFirstUse(a2a), methods=["POST"], max_body_size=64 * 1024),
        Route(CARD, agent_card),
        Route("/assistant", show_page),
        post("/api/assistant/briefing", briefing),
        post("/api/assistant/ask", ask),
        Route("/api/assistant/conversation", conversation),
    ]

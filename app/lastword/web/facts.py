"""The JSON routes for what the bot knows."""

import asyncio
from dataclasses import asdict
from datetime import datetime

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from lastword.core.costs import Budget
from lastword.core.errors import BadInput, Declined
from lastword.core.operators import acting_operator
from lastword.knowledge import stored_files
from lastword.knowledge.answers import AnswerChanged
from lastword.knowledge.facts import Facts
from lastword.knowledge.readers.documents import reader_for
from lastword.knowledge.readers.sections import Unreadable
from lastword.knowledge.sites.refresh import IS_PENDING, LEASE
from lastword.knowledge.stored_files import Kind
from lastword.knowledge.uploads import save_upload, upload_name
from lastword.results.gaps import answer_gap
from lastword.store.meter import StoredMeter
from lastword.web.bodies import Body, post
from lastword.web.context import Site, site_of
from lastword.web.problems import Problem

UPLOAD_PATH = "/api/facts/documents"
_UPLOAD_SECONDS = 300


class _Removal(Body):
    file: str
    version: int


class _Answer(Body):
    question: str
    answer: str
    version: int | None = None
    topic: str | None = None
    post_id: str | None = None


async def list_facts(request: Request) -> Response:
    site = site_of(request)
    help_sites = site.settings.facts_urls
    if not site.bot:
        # With replies off, nothing keeps an index, so the documents are read for this request alone.
        await (facts := Facts(site.settings, site.db)).finish_first_reading()
        return JSONResponse(facts.overview | {"ready": True})
    facts = site.bot.facts
    behind = facts.stored_files_changed | IS_PENDING if help_sites else facts.stored_files_changed
    ready = not await site.db.holds(behind) and facts.has_read_folder
    if progress := facts.searcher.progress:
        ready &= progress.ready
    return JSONResponse(facts.overview | {"ready": ready})


async def search(request: Request) -> Response:
    site = site_of(request)
    if not (question := request.query_params.get("q", "").strip()):
        raise BadInput("bad_request", "Give the question as q.")
    passages = await site.running_bot.facts.search(StoredMeter(site.db, Budget.REPLIES), question)
    return JSONResponse([asdict(passage) for passage in passages])


async def add_answer(request: Request) -> Response:
    site, body = site_of(request), await _Answer.of(request)
    try:
        name, version = await answer_gap(
            site.db,
            body.question,
            body.answer,
            author=acting_operator(),
            replaces=body.version,
            topic=body.topic,
            post_id=body.post_id,
        )
    except AnswerChanged as error:
        return JSONResponse({"error": error.code, "message": str(error), "version": error.version}, 409)
    return await _once_indexed(site, name, version)


async def upload(request: Request) -> Response:
    site, name = site_of(request), upload_name(request.query_params.get("name", ""))
    today = datetime.now(site.settings.owner_zone).date()
    try:
        version = await save_upload(site.db, name, await _receive(request, name), author=acting_operator(), today=today)
    except Unreadable as error:
        raise BadInput("unreadable", f"The document was not stored. {error}") from None
    return await _once_indexed(site, name, version)


async def remove(request: Request) -> Response:
    site, body = site_of(request), await _Removal.of(request)
    async with stored_files.changing(site.db) as change:
        present = await stored_files.listing(change.tx, Kind.ANSWER, Kind.UPLOAD)
        if not (
            file := next((each for each in present if (each.name, each.version) == (body.file, body.version)), None)
        ):
            raise Declined("changed", "Someone has changed or removed this since you loaded it. Look at it again.")
        await change.remove(file.kind, [file.name])
    return await _once_indexed(site, file.name, file.version)


async def read_sites_again(request: Request) -> Response:
    site = site_of(request)
    if not (site.bot and site.settings.facts_urls):
        raise Declined("no_sites", "No site is read, because FACTS_URLS is not set or replies are off.")
    await LEASE.set_due(site.db)
    return JSONResponse({}, 202)


async def _receive(request: Request, name: str) -> bytes:
    """Stops as soon as the body is known to be past the limit for its format."""
    reader_for(name, int(request.headers.get("content-length", 0)))
    content = bytearray()
    try:
        async with asyncio.timeout(_UPLOAD_SECONDS):
            async for part in request.stream():
                content += part
                reader_for(name, len(content))
    except TimeoutError:
        raise Problem(408, "request_timeout", f"The document did not arrive within {_UPLOAD_SECONDS} s.") from None
    return bytes(content)


async def _once_indexed(site: Site, name: str, version: int) -> Response:
    if site.bot:
        await site.bot.facts.read_stored(site.db)
    return JSONResponse({"file": name, "version": version})


ROUTES = [
    Route("/api/facts", list_facts),
    Route("/api/facts/search", search),
    Route(UPLOAD_PATH, upload, methods=["POST"]),
    post("/api/facts/answers", add_answer),
    post("/api/facts/remove", remove),
    post("/api/facts/refresh", read_sites_again),
]

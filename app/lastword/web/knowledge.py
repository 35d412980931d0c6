"""The Knowledge page, and the JSON routes for what the bot knows."""

import asyncio
import math
from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, PositiveInt
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from lastword.core.costs import Budget
from lastword.core.errors import BadInput, Declined
from lastword.core.formatting import Json
from lastword.core.operators import acting_operator
from lastword.knowledge import stored_files
from lastword.knowledge.answers import MAX_ANSWER_CHARS, MAX_QUESTION_CHARS, AnswerChanged, list_answers
from lastword.knowledge.facts import Facts
from lastword.knowledge.folder import MAX_FOLDER_BYTES
from lastword.knowledge.readers.documents import READERS, reader_for
from lastword.knowledge.readers.sections import Unreadable
from lastword.knowledge.sites.refresh import IS_PENDING, LEASE
from lastword.knowledge.stored_files import Kind
from lastword.knowledge.uploads import save_upload, upload_name
from lastword.results.gaps import answer_gap, gaps_json, read_gaps
from lastword.results.report import parse_days
from lastword.store.meter import StoredMeter
from lastword.web.console import page
from lastword.web.context import Site
from lastword.web.problems import Problem
from lastword.web.routes import Body, Routes

routes = Routes()
PAGE_SIZE = 50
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


class _Query(BaseModel):
    view: Literal["answers", "gaps", "documents"] = "answers"
    days: str = ""
    find: str = ""
    left_out: bool = False
    page: PositiveInt = 1

    def finds(self, *texts: str) -> bool:
        return self.find.strip().casefold() in " ".join(texts).casefold()


@routes.get("/knowledge")
async def show_knowledge(request: Request, site: Site) -> Response:
    query = _Query.model_validate(dict(request.query_params))
    facts, days = site.running_bot.facts, parse_days(query.days)
    answers, gaps, documents = await list_answers(site.db), await read_gaps(site.db, days), facts.documents
    found: Sequence[object]
    if query.view == "documents":
        found = [each for each in documents if query.finds(each.name) and (each.problem or not query.left_out)]
    else:
        found = [each for each in answers if query.finds(each.question, each.answer)]
    start = min(query.page - 1, max(len(found) - 1, 0) // PAGE_SIZE) * PAGE_SIZE
    return await page(
        request,
        "knowledge.html",
        query=query.model_copy(update={"page": start // PAGE_SIZE + 1}),
        counts={"answers": len(answers), "gaps": len(gaps), "documents": len(documents)},
        listed=found[start : start + PAGE_SIZE],
        start=start,
        total=len(found),
        gaps=gaps,
        days=days,
        facts=facts,
        help_sites=site.settings.facts_urls,
        reading_sites=bool(site.settings.facts_urls) and await site.db.holds(IS_PENDING),
        max_bytes={ending: reader.max_bytes for ending, reader in READERS.items()},
        max_total_bytes=MAX_FOLDER_BYTES,
        max_chars={"question": MAX_QUESTION_CHARS, "answer": MAX_ANSWER_CHARS},
    )


@routes.get("/api/gaps")
async def list_gaps(request: Request, site: Site) -> Json:
    days = parse_days(request.query_params.get("days", ""))
    return gaps_json(await read_gaps(site.db, days))


@routes.get("/api/facts")
async def list_facts(site: Site) -> Json:
    if not site.bot:
        # With replies off, nothing keeps an index, so the documents are read for this request alone.
        await (facts := Facts(site.settings, site.db)).finish_first_reading()
        return facts.overview | {"ready": True}
    facts = site.bot.facts
    behind = facts.stored_files_changed | IS_PENDING if site.settings.facts_urls else facts.stored_files_changed
    ready = not await site.db.holds(behind) and facts.has_read_folder
    if progress := facts.searcher.progress:
        ready &= progress.ready
    return facts.overview | {"ready": ready}


@routes.get("/api/facts/search")
async def search(request: Request, site: Site) -> list[Json]:
    if not (question := request.query_params.get("q", "").strip()):
        raise BadInput("bad_request", "Give the question as q.")
    passages = await site.running_bot.facts.search(StoredMeter(site.db, Budget.REPLIES), question)
    return [asdict(passage) for passage in passages]


@routes.post("/api/facts/answers")
async def add_answer(site: Site, body: _Answer) -> Response:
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


@routes.post(UPLOAD_PATH, max_bytes=math.inf)
async def upload(request: Request, site: Site) -> Response:
    name = upload_name(request.query_params.get("name", ""))
    today = datetime.now(site.settings.owner_zone).date()
    try:
        version = await save_upload(site.db, name, await _receive(request, name), author=acting_operator(), today=today)
    except Unreadable as error:
        raise BadInput("unreadable", f"The document was not stored. {error}") from None
    return await _once_indexed(site, name, version)


@routes.post("/api/facts/remove")
async def remove(site: Site, body: _Removal) -> Response:
    async with stored_files.changing(site.db) as change:
        present = await stored_files.listing(change.tx, Kind.ANSWER, Kind.UPLOAD)
        file = next((each for each in present if (each.name, each.version) == (body.file, body.version)), None)
        if file is None:
            raise Declined("changed", "Someone has changed or removed this since you loaded it. Look at it again.")
        await change.remove(file.kind, [file.name])
    return await _once_indexed(site, file.name, file.version)


@routes.post("/api/facts/refresh")
async def read_sites_again(site: Site) -> Response:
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

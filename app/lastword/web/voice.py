"""The Voice page, and the JSON routes that read, save and try out the prompts."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from difflib import unified_diff
from itertools import islice, pairwise
from typing import Annotated, Literal

from pydantic import Field
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from lastword.core.costs import Budget, MemoryMeter
from lastword.core.errors import BadInput, NotFound
from lastword.core.formatting import Json
from lastword.core.guards import RECENT
from lastword.knowledge.stored_prompts import history, prompts_in_use
from lastword.llm.prompts import MAX_PROMPT_BYTES, StoredPrompt
from lastword.store import ledger
from lastword.store.lessons import accepted_texts
from lastword.store.notices import open_notices
from lastword.web import lessons
from lastword.web.console import page
from lastword.web.context import Site
from lastword.web.routes import MAX_BODY, Body, Routes, attachment
from lastword.writing.prompt_editing import EDITABLE, open_prompt, save_prompt, with_unsaved
from lastword.writing.trying.trial import BOT, TrialBot, Turn, run_trial
from lastword.writing.voice import shipped_voices

routes = Routes()
_VERSIONS_SHOWN = 10
# JSON may spend three times as many bytes on a character as UTF-8 does.
_MAX_BODY = 3 * MAX_PROMPT_BYTES + MAX_BODY


class _Edit(Body):
    text: str
    version: int | None = None


class _Turn(Body):
    who: Literal["you", "bot"]
    text: Annotated[str, Field(max_length=2000)]


class _Conversation(Body):
    text: str
    turns: Annotated[list[_Turn], Field(max_length=50)]


@routes.get("/voice")
async def show_page(request: Request, site: Site) -> Response:
    prompt = await open_prompt(site.settings, site.db, request.query_params.get("file", "voice.md"))
    versions, limit = await history(site.db, prompt.name), None if "all" in request.query_params else _VERSIONS_SHOWN
    changes = list(islice(_with_diffs(versions), limit))
    return await page(
        request,
        "voice.html",
        names=EDITABLE,
        prompt=prompt,
        voices=shipped_voices() if prompt.name == "voice.md" else {},
        changes=changes,
        has_older=len(versions) > len(changes),
        **await lessons.page_context(site.db),
    )


def _with_diffs(versions: Sequence[StoredPrompt]) -> Iterator[tuple[StoredPrompt, list[str] | None]]:
    """The oldest version has no diff. The two lines that would name the files are left out."""
    for later, earlier in pairwise(versions):
        yield later, list(unified_diff(earlier.text.splitlines(), later.text.splitlines(), n=1, lineterm=""))[2:]
    if versions:
        yield versions[-1], None


@routes.get("/api/files/{name}")
async def read(site: Site, name: str) -> Json:
    return asdict(await open_prompt(site.settings, site.db, name))


@routes.post("/api/files/{name}", max_bytes=_MAX_BODY)
async def save(site: Site, name: str, body: _Edit) -> Json:
    if body.version is None:
        raise BadInput("bad_request", "Give the version that GET returned, so that nobody else's edit is overwritten.")
    saved = await save_prompt(site.settings, site.db, name, body.text, body.version)
    if site.bot:
        await site.bot.files.read_stored(site.db)
    return asdict(saved)


@routes.get("/api/files/{name}/versions/{number:int}")
async def download(site: Site, name: str, number: int) -> Response:
    for stored in await history(site.db, name) if name in EDITABLE else ():
        if stored.version == number:
            return PlainTextResponse(stored.text, headers=attachment(site, name))
    raise NotFound("stored version", f"{name} {number}")


@routes.post("/api/files/{name}/try", max_bytes=_MAX_BODY)
async def try_out(site: Site, name: str, body: _Conversation) -> Json:
    """Its meter stores no failure, so a text that the model refuses cannot halt the live bot."""
    bot, db, meter = site.running_bot, site.db, MemoryMeter()
    turns = [Turn(turn.who, turn.text) for turn in body.turns]
    if not turns or turns[-1].who == BOT or not turns[-1].text.strip():
        raise BadInput("bad_request", "Write a message first.")
    prompts = with_unsaved(await prompts_in_use(site.settings, db), name, body.text)
    await ledger.require_budget(db, site.settings.policy)
    trial_bot = TrialBot.load(site.settings, prompts, bot.model, bot.resources, await accepted_texts(db))
    recent = [turn.text for turn in reversed(turns) if turn.who == BOT][:RECENT]
    try:
        trial = await run_trial(trial_bot, turns, recent, await open_notices(db), meter)
    finally:
        await ledger.record(db, Budget.REPLIES, map(ledger.Charge, meter.costs))
    draft = trial.draft.text if trial.draft else None
    return {"action": trial.action, "reply": trial.posted, "draft": draft, "why": trial.why_not_posted}

"""The doctor's checks of the models: a draft, an image, a tool and an embedding."""

import re
import time
from contextlib import aclosing

from lastword.config.settings import Settings
from lastword.core.costs import MemoryMeter
from lastword.core.errors import UserError
from lastword.core.failures import Failure, Halted
from lastword.core.formatting import dollars
from lastword.knowledge.search.meaning import QUERY_SECONDS
from lastword.knowledge.stored_prompts import prompts_in_use
from lastword.llm.client import Message, Model, tool_offer, user_message
from lastword.llm.config import EmbeddingConfig
from lastword.llm.embeddings import embed
from lastword.llm.structured import without_reasoning
from lastword.setup.account_checks import AccountChecks
from lastword.setup.checks import Check, Findings
from lastword.writing.context.source import Resources
from lastword.writing.draft import Drafter
from lastword.writing.trying.trial import probe_models

_GREEN_SQUARE = (
    "data:image/png;base64,"
    "iVBORw0KGgoAAAANSUhEUgAAAEAAAABACAIAAAAlC+aJAAAATklEQVR42u3PQQ0AAAgEoNP+IYxqA/9u0IDK5LVOBAQEBAQEBAQE"
    "BAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBARuC2l2ASAjxzfAAAAAAElFTkSuQmCC"
)


async def examine_models(accounts: list[AccountChecks], findings: Findings) -> None:
    """Every account's prompts are loaded, and the model is paid to answer only the first that load."""
    if not (settings := accounts[0].settings).model:
        findings.add(Check("model", "skip", "None is set."))
        return
    async with aclosing(Model(settings.model)) as model:
        drafters = []
        for account in accounts:
            try:
                prompts = await prompts_in_use(account.settings, account.db)
                drafters.append((account.settings, Drafter.load(account.settings, prompts, model, Resources())))
            except UserError as error:
                account.findings.add(Check("model", "fail", str(error)))
        if not drafters:
            return
        findings.add(drafting := await _examine_drafting(*drafters[0]))
        if drafting.status != "ok":
            return
        if seeing := [each.settings for each in accounts if each.settings.llm_vision]:
            findings.add(await _examine_vision(model))
            if settings.check_model and any(each.check_drafts for each in seeing):
                findings.add(await _examine_vision(model.for_checks(settings.check_model)))
        findings.add(await examine_tools(model))


async def _examine_drafting(settings: Settings, drafter: Drafter) -> Check:
    meter, started = MemoryMeter(), time.monotonic()
    try:
        await probe_models(drafter, meter)
    except UserError as error:
        models = "LLM_MODEL, CHECK_MODEL" if settings.check_model else "LLM_MODEL"
        advice = "" if isinstance(error, Halted) else f" Check LLM_BASE_URL, {models} and LLM_JSON_MODE."
        return Check("model", "fail", f"{error}{advice}")
    answers = "A draft and a check" if settings.check_drafts else "A structured answer"
    return Check("model", "ok", f"{answers} in {time.monotonic() - started:.1f} s, for {dollars(meter.usd)}.")


async def _examine_vision(model: Model) -> Check:
    """Some servers accept an image and silently drop it."""
    question = user_message("What colour is this image? Answer with one English word.", {"square": _GREEN_SQUARE})
    setting = model.config.model_setting
    advice = f"Set {setting} to a model that reads images, or set LLM_VISION=off."
    try:
        said = await model.chat(MemoryMeter(), [question])
    except UserError as error:
        return Check("vision", "fail", f"A request with an image failed. {error} {advice}")
    if not re.search(r"\b(green|lime)\b", without_reasoning(said.content or ""), re.IGNORECASE):
        return Check("vision", "warn", f"The model accepted a green image, but did not name its colour. {advice}")
    return Check("vision", "ok", f"The model in {setting} named the colour of a test image.")


async def examine_tools(model: Model) -> Check:
    tools = [tool_offer("mentions", "Posts that mention the account.", {"type": "object", "properties": {}})]
    advice = "Replies do not need tools. To ask the assistant questions, set LLM_MODEL to a model that calls them."
    messages: list[Message] = [{"role": "user", "content": "Use your tool to count my mentions."}]
    try:
        said = await model.chat(MemoryMeter(), messages, tools=tools)
        if not said.tool_calls:
            return Check("tools", "warn", f"The model did not call the tool that it was asked to. {advice}")
        results = [call.result('{"mentions": []}') for call in said.tool_calls]
        await model.chat(MemoryMeter(), [*messages, said.as_message(), *results], tools=tools)
    except UserError as error:
        return Check("tools", "warn", f"A request with a tool failed. {error} {advice}")
    return Check("tools", "ok", "The model called a tool and accepted its result.")


async def examine_embeddings(config: EmbeddingConfig) -> Check:
    started = time.monotonic()
    try:
        (vector,) = await embed(config, MemoryMeter(), ["Can I get my money back?"], seconds=20)
    except Failure as failure:
        return Check("embeddings", "fail", str(failure))
    seconds = time.monotonic() - started
    answered = f"A vector of {len(vector):,} numbers in {seconds:.1f} s."
    if seconds > QUERY_SECONDS:
        return Check("embeddings", "warn", f"{answered} After {QUERY_SECONDS} s, a reply goes on by words alone.")
    return Check("embeddings", "ok", answered)

"""Each provider's request and its errors, in the shapes that its docs and users describe."""

import json
from contextlib import aclosing

import pytest

from lastword.config.load import BadSettings, build_settings
from lastword.config.needs import Need
from lastword.core.costs import MemoryMeter
from lastword.core.failures import Halted, Outage, RateLimited, Refused
from lastword.llm.client import Model, user_message
from lastword.llm.prompts import Prompts
from lastword.llm.structured import BadAnswer
from lastword.operator import controls
from lastword.sandbox.faults import Fault
from lastword.sandbox.server import CHAT
from lastword.writing.context.source import Resources
from lastword.writing.trying.trial import TrialBot, Turn, run_trial
from tests.support.pictures import as_sent, png
from tests.support.postgres import everything_in


@pytest.mark.parametrize(
    ("key", "host"),
    [
        ("OPENAI_API_KEY", "api.openai.com"),
        ("XAI_API_KEY", "api.x.ai"),
        ("OPENROUTER_API_KEY", "openrouter.ai"),
        ("DEEPSEEK_API_KEY", "api.deepseek.com"),
        ("GEMINI_API_KEY", "generativelanguage.googleapis.com"),
    ],
)
def test_a_providers_key_and_a_model_are_enough_and_the_key_goes_nowhere_else(key, host):
    model = build_settings({key: "k", "LLM_MODEL": "m"}, Need.MODEL).model
    assert (model.base_url.split("/")[2], model.api_key) == (host, "k")
    assert build_settings({key: "k", "LLM_MODEL": "m", "LLM_BASE_URL": "http://127.0.0.1:9"}).model.api_key is None


async def test_a_server_that_reports_no_usage_is_not_charged_for_an_image_as_if_it_were_text(sandbox):
    sandbox.llm.fail_next(CHAT, Fault(200, {"choices": [{"message": {"content": "A cat."}}]}))
    meter = MemoryMeter()
    async with aclosing(Model(build_settings(sandbox.model_settings()).model)) as model:
        await model.chat(meter, [user_message("What is it?", {"cat": as_sent(png(size=400_000))})])
    assert 1000 < meter.costs[0].units < 1050


def test_two_keys_need_a_choice():
    with pytest.raises(BadSettings, match="LLM_PROVIDER is needed"):
        build_settings({"OPENAI_API_KEY": "a", "XAI_API_KEY": "b", "LLM_MODEL": "m"}, Need.MODEL)


@pytest.mark.parametrize(
    ("provider", "json_mode", "rest"),
    [
        ("openai", "json_schema", {"max_completion_tokens": 2000}),
        ("xai", "json_schema", {"max_tokens": 2000}),
        ("openrouter", "json_schema", {"max_tokens": 2000, "provider": {"require_parameters": True}}),
        ("deepseek", "json_object", {"max_tokens": 2000, "thinking": {"type": "disabled"}}),
        ("gemini", "json_schema", {"max_tokens": 2000, "reasoning_effort": "low"}),
        ("ollama", "json_schema", {"max_tokens": 2000}),
        ("llamacpp", "json_schema", {"max_tokens": 2000}),
    ],
)
async def test_each_provider_is_sent_only_what_it_accepts(sandbox, provider, json_mode, rest):
    settings = build_settings(sandbox.model_settings() | {"LLM_PROVIDER": provider})
    async with aclosing(Model(settings.model)) as model:
        await run_trial(TrialBot.load(settings, Prompts(), model, Resources()), [Turn("ana", "hello")])
    body = dict(sandbox.model.calls[0].body)
    assert "json" in body.pop("messages")[1]["content"].lower()
    wanted = body.pop("response_format")
    assert (wanted["type"], body) == (json_mode, {"model": "scripted", **rest})
    if json_mode == "json_schema":
        schema = wanted["json_schema"]["schema"]
        assert (schema["required"], schema["additionalProperties"]) == (list(schema["properties"]), False)


@pytest.mark.parametrize(
    ("status", "body", "kind"),
    [
        (429, {"error": {"message": "You exceeded your quota", "code": "insufficient_quota"}}, Halted),
        (429, {"error": {"message": "Rate limit reached", "code": "rate_limit_exceeded"}}, RateLimited),
        (403, {"error": {"message": "Not here", "code": "unsupported_country_region_territory"}}, Halted),
        (400, {"code": "Client specified an invalid argument", "error": "Incorrect API key provided: ab***cd"}, Halted),
        (200, {"error": {"code": 402, "message": "Insufficient credits"}}, Halted),
        (200, {"choices": [{"error": {"code": 502, "message": "Provider down"}, "finish_reason": "error"}]}, Outage),
        (400, [{"error": {"code": 400, "message": "API key not valid."}}], Halted),
        (400, [{"error": {"code": 400, "message": "Unknown name"}}], Refused),
        (404, {"error": {"message": 'model "m" not found, try pulling it first'}}, Halted),
        (200, {"choices": [{"message": {"content": "", "reasoning": "hm"}, "finish_reason": "length"}]}, BadAnswer),
        (200, {"choices": [{"message": {"content": "Half a"}, "finish_reason": "error"}]}, BadAnswer),
        (
            200,
            {"choices": [{"message": {"content": "Half"}, "finish_reason": "insufficient_system_resource"}]},
            BadAnswer,
        ),
        (429, {"error": {"message": "Rate limit exceeded: free-models-per-day. Add 10 credits."}}, RateLimited),
        (429, [{"error": {"message": "You exceeded your current quota, check your billing details."}}], RateLimited),
    ],
)
async def test_each_providers_errors_get_the_right_kind(sandbox, status, body, kind):
    sandbox.llm.fail_all(CHAT, Fault(status, body))
    async with aclosing(Model(build_settings(sandbox.model_settings()).model)) as model:
        with pytest.raises(kind) as error:
            await model.chat(MemoryMeter(), [{"role": "user", "content": "hi"}])
    assert "***" not in str(error.value)


async def chat(sandbox, fault, text="hi"):
    sandbox.llm.fail_all(CHAT, fault)
    async with aclosing(Model(build_settings(sandbox.model_settings()).model)) as model:
        return await model.chat(meter := MemoryMeter(), [{"role": "user", "content": text}]), meter


@pytest.mark.parametrize(
    "error",
    [
        {"message": "No more.", "type": "insufficient_quota", "code": "a_new_code"},
        {"message": "No more.", "code": "project_spend_limit_exceeded"},
        {"message": "Your prepayment credits are depleted.", "code": 429, "status": "RESOURCE_EXHAUSTED"},
        {"message": "Your project has exceeded its monthly spending cap.", "code": 429},
    ],
)
async def test_a_spent_balance_in_a_429_is_a_halt_that_names_it(sandbox, error):
    with pytest.raises(Halted, match="balance or spending limit"):
        await chat(sandbox, Fault(429, {"error": error}))


@pytest.mark.parametrize(
    "usage", [{"prompt_tokens": 9, "completion_tokens": None}, {}, [], {"prompt_tokens": -1, "total_tokens": "many"}]
)
async def test_an_answer_with_odd_usage_is_used_and_charged_by_estimate(sandbox, usage):
    said, meter = await chat(sandbox, Fault(200, {"choices": [{"message": {"content": "Yes."}}], "usage": usage}))
    assert (said.content, [cost.usd > 0 for cost in meter.costs]) == ("Yes.", [True, True])


@pytest.mark.parametrize(
    ("post", "echo"),
    [
        ("marmalade", "'marmalade'"),
        ("my incorrect api key has no credits", "MY INCORRECT API KEY HAS NO CRED..."),
        ("猫が好きです、本当に", "猫が好きです"),
        ("猫が好きです", json.dumps("猫が好きです")),
    ],
)
async def test_an_error_ends_where_it_starts_to_quote_the_request(sandbox, post, echo):
    request = json.dumps({"text": post}, ensure_ascii=False)
    with pytest.raises(Refused) as refusal:
        await chat(sandbox, Fault(400, {"error": {"message": f"Flagged input {echo}"}}), request)
    assert refusal.value.said == "Flagged input [the request's own words]"


async def test_a_post_that_a_provider_quotes_is_nowhere_once_its_author_is_forgotten(bot):
    bot.model.improvise = lambda call: Fault(400, {"error": {"message": f"Invalid prompt: {call.mention}"}})
    await bot.until(await bot.say("ana", "@lastword my marmalade is off"), "failed")
    assert "Invalid prompt" in bot.stored.health("model").said
    await controls.forget(bot.site.db, "ana")
    assert "marmalade" not in everything_in(bot.database_url) + json.dumps(await bot.get("/api/status"))

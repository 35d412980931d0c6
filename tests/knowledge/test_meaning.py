"""Search by meaning, with the sandbox as the embedding service."""

import json
from dataclasses import replace

import pytest

from lastword.config.load import build_settings
from lastword.core.costs import MemoryMeter
from lastword.core.passages import Passage
from lastword.knowledge.search.meaning import MAX_PASSAGES_BY_MEANING
from lastword.knowledge.search.searcher import Searcher
from lastword.sandbox.faults import NO_CREDITS, ONLY_ERRORS, OUTAGE, Fault, rate_limit
from lastword.sandbox.model.embeddings import EMBEDDINGS
from lastword.setup.questions import questions
from lastword.store.vectors import CachedVectors
from tests.support.processes import run
from tests.support.rig import eventually

REWORDED = "my cash, please"


@pytest.fixture
def meaning(sandbox, tmp_path):
    (folder := tmp_path / "facts").mkdir()
    (folder / "billing.md").write_text("# Refunds\nRefunds take a week.")
    (folder / "hours.md").write_text("# Opening hours\nWe open at nine.")
    sandbox.embeddings.same_meaning["cash"] = "refunds"
    return sandbox.model_settings() | {"FACTS_DIR": str(folder), "EMBED_MODEL": "scripted"}


async def ready(operator):
    async def is_ready():
        return (await operator.get("/api/facts"))["ready"]

    await eventually(is_ready)


async def shown_for(operator, who, text):
    await operator.reply_to(mention := await operator.say(who, f"@lastword {text}"))
    return [passage["file"] for passage in (await operator.until(mention))["passages"]]


async def test_other_words_find_the_passage_and_no_vector_is_paid_for_twice(rig, meaning, tmp_path):
    await rig.start(**meaning)
    await ready(rig)
    assert (await shown_for(rig, "ana", REWORDED))[0] == "billing.md"
    assert await shown_for(rig, "bo", "roast me") == []
    assert (await rig.get("/api/status"))["links"]["embeddings"]["state"] == "ok"
    booked = [charge for charge in rig.stored.charges(item="embedding") if charge.usd > 0]
    budgets = {(charge.budget, charge.post_id is not None) for charge in booked}
    assert budgets == {("overhead", False), ("replies", True)}
    assert rig.stored.count("vectors") == 3, "two passages and the unrelated text, but no mention"

    await rig.stop()
    rig.sandbox.embeddings.texts.clear()
    (tmp_path / "facts/hours.md").write_text("# Opening hours\nWe open at ten.")
    rig.stored.set_ago("vectors", "used_at", days=8)
    await rig.start(**meaning)
    await ready(rig)
    assert list(rig.sandbox.embeddings.texts) == ["Opening hours\nWe open at ten."]
    await eventually(lambda: rig.stored.count("vectors") == 3)


async def test_two_processes_embed_each_passage_once_and_both_use_it(fleet, meaning):
    fleet.sandbox.llm.fail_next(EMBEDDINGS, Fault(delay=1))
    for server in [await fleet.serve(**meaning), await fleet.serve(**meaning)]:
        fleet.point_at(server.url)
        await ready(fleet)
        assert (await fleet.get("/api/facts/search", q=REWORDED))[0]["file"] == "billing.md"
    assert sum("Refunds" in text for text in fleet.sandbox.embeddings.texts) == 1


@pytest.mark.parametrize("fault", [NO_CREDITS, rate_limit(60), ONLY_ERRORS, Fault(delay=3)])
async def test_replies_go_on_by_words_while_the_service_fails(rig, meaning, fault):
    await rig.start(**meaning)
    await ready(rig)
    rig.sandbox.llm.fail_all(EMBEDDINGS, fault)
    for who in ("ana", "bo"):
        assert await shown_for(rig, who, "any refunds?") == ["billing.md"]
    assert rig.sandbox.llm.requests[EMBEDDINGS] == 2, "one for the passages, and one that failed"
    assert (await rig.get("/api/status"))["links"]["embeddings"]["state"] == "failing"
    assert rig.stored.halts() == []


async def test_a_refused_post_is_a_fault_only_if_the_service_refuses_everything(rig, meaning):
    async def is_failing():
        return (await rig.get("/api/status"))["links"]["embeddings"]["state"] == "failing"

    await rig.start(**meaning)
    await ready(rig)
    rig.sandbox.embeddings.max_text_chars = 100
    assert await shown_for(rig, "ana", "roast me " * 20) == []
    assert ((await shown_for(rig, "bo", REWORDED))[0], await is_failing()) == ("billing.md", False)
    rig.sandbox.embeddings.max_text_chars = 0
    assert await shown_for(rig, "cy", REWORDED) == []
    await eventually(is_failing)


async def test_indexing_resumes_after_a_failure_and_passes_over_a_refused_passage(sandbox, meaning, tmp_path):
    searcher, store = (
        Searcher(replace(build_settings(meaning).embeddings, pause_seconds=0)),
        CachedVectors(tmp_path / "v"),
    )
    texts = [*(f"Valve {number}" for number in range(40)), "long " * 50, "Refunds"]
    searcher.replace("a.md", [Passage("a.md", "", text) for text in texts])
    searcher.commit()
    sandbox.embeddings.max_text_chars = 100
    sandbox.llm.fail_next(EMBEDDINGS, Fault(), OUTAGE)
    await searcher.embed_missing(MemoryMeter(), store)
    assert (searcher.progress.embedded, "HTTP 503" in searcher.progress.problem) == (31, True)
    assert await searcher.search(MemoryMeter(), REWORDED) == []
    await searcher.embed_missing(MemoryMeter(), store)
    assert (searcher.progress.embedded, searcher.progress.problem, searcher.progress.ready) == (41, None, True)
    assert sum("Valve" in text for text in sandbox.embeddings.texts) == 40
    assert (await searcher.search(MemoryMeter(), REWORDED))[0].text == "Refunds"


async def test_past_the_limit_words_alone_serve(sandbox, meaning, tmp_path):
    searcher = Searcher(build_settings(meaning).embeddings)
    searcher.replace("a.md", [Passage("a.md", "", f"Valve {n}") for n in range(MAX_PASSAGES_BY_MEANING + 1)])
    searcher.commit()
    await searcher.embed_missing(MemoryMeter(), CachedVectors(tmp_path / "v"))
    assert (await searcher.search(MemoryMeter(), "valve 417?"))[0].text == "Valve 417"
    assert ("at most 30,000" in searcher.progress.problem, sandbox.llm.requests[EMBEDDINGS]) == (True, 0)


async def test_commands_keep_vectors_without_a_database_and_doctor_tests_the_service(sandbox, meaning, fleet, tmp_path):
    for _ in range(2):
        found = await run("facts", REWORDED, "--json", folder=tmp_path, settings=meaning | {"DATA_DIR": str(tmp_path)})
        assert json.loads(found.out)[0]["file"] == "billing.md"
    assert sum("Refunds" in text for text in sandbox.embeddings.texts) == 1
    for key, status in (("", "ok"), ("wrong", "fail")):
        checks = json.loads((await fleet.run("doctor", "--json", **meaning, EMBED_API_KEY=key)).out)["checks"]
        assert [check["status"] for check in checks if check["name"] == "embeddings"] == [status]


@pytest.mark.parametrize(
    ("more", "key"),
    [
        ({}, "writers"),
        ({"EMBED_BASE_URL": "https://api.openai.com/v1/"}, "writers"),
        ({"EMBED_BASE_URL": "http://api.openai.com/v1"}, None),
        ({"EMBED_BASE_URL": "https://other.example/v1"}, None),
        ({"EMBED_BASE_URL": "https://other.example/v1", "EMBED_API_KEY": "its-own"}, "its-own"),
    ],
)
def test_the_writers_key_goes_only_to_the_writers_server(more, key):
    assert build_settings({"OPENAI_API_KEY": "writers", "EMBED_MODEL": "m"} | more).embeddings.api_key == key


def test_init_proposes_a_model_only_where_the_provider_has_one():
    def proposed(**answers):
        return [question.default for question in questions(answers) if question.name == "EMBED_MODEL"]

    assert (proposed(OPENAI_API_KEY="k"), proposed(LLM_PROVIDER="deepseek")) == (["text-embedding-3-small"], [])
    assert build_settings({"OPENAI_API_KEY": "k", "EMBED_MODEL": "Off"}).embeddings is None

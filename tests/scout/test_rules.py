from datetime import UTC, datetime

import pytest

from lastword.scout.rules import Assessment, Candidate, Drop, Filters, Marks, why_dropped

SIEVE = Filters(60, marks=Marks(hidden_post_ids={"2"}, handles_in_cooldown={"bo"}))


def post(text="why?", **fields):
    return Candidate(**{"id": "1", "handle": "ana", "text": text, "created_at": datetime.now(UTC)} | fields)


@pytest.mark.parametrize(
    ("candidate", "cause"),
    [
        (post(id="3"), Drop.SEEN),
        (post(id="2"), Drop.DISMISSED),
        (post(handle="Bo"), Drop.COOLDOWN),
        (post(self_reply=True), Drop.SELF_REPLY),
        (post(article=True), Drop.ARTICLE),
        (post("https://x.com/i/article/5"), Drop.ARTICLE),
        (post("see https://example.com/a"), Drop.LINK),
        (post("https://x.com.example.net/a"), Drop.LINK),
        (post("a" * 61), Drop.LENGTH),
        (post(automated=True), Drop.AUTOMATED),
        *(
            (post(t), Drop.OPENER)
            for t in ("1/17 The story", "1/ So", "(1/3) a", "1/2 Hot take", "Big news. 1/5", "ok 🧵")
        ),
    ],
)
def test_each_filter(candidate, cause):
    assert why_dropped(candidate, SIEVE, seen={"3"}) is cause


@pytest.mark.parametrize(
    "text",
    [
        "1/2 of my tests fail",
        "1/10 of requests time out",
        "1/3 the price",
        "1/15/2026 is the deadline",
        "I rate it 1/10",
        "look https://x.com/ana/status/1/photo/1",
        "this https://twitter.com/bo/status/2",
        "@someone " + "a" * 60,
    ],
)
def test_what_passes(text):
    assert why_dropped(post(text), SIEVE) is None


def test_articles_can_be_kept():
    assert why_dropped(post(article=True), Filters(60, drop_articles=False)) is None


@pytest.mark.parametrize(
    ("engage", "bait", "cool"), [("consider", 45, True), ("priority", 46, False), ("skip", 0, False)]
)
def test_what_is_cool(engage, bait, cool):
    assert Assessment(summary="", bait=bait, flags=[], intent="", reason="", engage=engage).cool is cool

"""Posts of the owner's own: typed, drafted, scheduled, and held when their moment has passed."""

import asyncio
import json
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest
from sqlalchemy import select

from lastword.core.errors import BadInput
from lastword.core.own_posts import due_time
from lastword.replies.queue import ranking
from lastword.sandbox.faults import Fault
from lastword.sandbox.server import POST
from lastword.store import queue
from tests.support.rig import eventually

NEW_YEAR, BERLIN = datetime(2030, 1, 1, tzinfo=UTC), ZoneInfo("Europe/Berlin")


def tomorrow():
    return (datetime.now(UTC) + timedelta(days=1)).isoformat()


def row(item):
    return SimpleNamespace(id=item["post_id"])


def falls_due(bot, item, minutes_ago=0):
    at = datetime.now(UTC) - timedelta(minutes=minutes_ago)
    bot.stored.change_mentions(only=row(item), due_at=at, not_before=at)


@pytest.mark.parametrize("typed", ["2030-07-01 09:00", " 2030-07-01t07:00z ", "2030-07-01T03:00:00-04:00"])
def test_a_time_is_in_the_owners_zone_unless_it_has_an_offset(typed):
    assert due_time(typed, BERLIN, NEW_YEAR) == datetime(2030, 7, 1, 7, tzinfo=UTC)


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("2030-03-31 02:30", "does not exist in Europe/Berlin"),
        ("2030-10-27 02:30", "happens twice"),
        ("2030-01-01 00:30", "in the past"),
        ("0001-01-01 00:00", "in the past"),
        ("9999-12-31T23:59-12:00", "366 days"),
        ("2030-07-01", "time of day"),
        ("", "not a time"),
    ],
)
def test_a_time_that_names_no_future_instant_gets_a_sentence(typed, said):
    with pytest.raises(BadInput, match=said):
        due_time(typed, BERLIN, NEW_YEAR)


async def test_a_scheduled_post_is_no_backlog_and_goes_out_once_after_a_restart(bot):
    bot.sandbox.posting.refuses_duplicates = False
    item = await bot.post("/api/posts", text="Doors open at five.", at=tomorrow())
    path = f"/api/posts/{item['post_id']}"
    edited = await bot.post(path, text="Doors open at six.", version=item["version"])
    assert (edited["reason"], edited["due_at"]) == ("scheduled", item["due_at"])
    assert (await bot.api.post(path, json={"text": "Seven.", "version": item["version"]})).status_code == 409
    db = bot.site.db
    assert not (await db.execute(select(queue.HAS_WORK))).scalar()
    assert (await queue.waiting(db), await db.scalar(ranking.BACKLOG)) == ([], 0)

    bot.x.fail_next(POST, Fault(503, after=True))
    await bot.post(path, at=(datetime.now(UTC) + timedelta(seconds=2)).isoformat())
    await bot.start()
    await bot.until(row(item), "replied")
    assert [post.body for post in bot.read_posts()] == ["Doors open at six."]


async def test_an_edit_or_a_cancellation_is_refused_once_the_send_has_begun(bot):
    item = await bot.post("/api/posts", text="As it was.", at=tomorrow())
    bot.x.fail_next(POST, Fault(delay=0.7))
    falls_due(bot, item)
    await bot.until(row(item), "posting")
    edit = bot.api.post(f"/api/posts/{item['post_id']}", json={"text": "Too late."})
    cancel = bot.api.post(f"/api/engagements/{item['post_id']}/reject")
    assert [answer.status_code for answer in await asyncio.gather(edit, cancel)] == [409, 409]
    await bot.until(row(item), "replied")
    assert [post.body for post in bot.read_posts()] == ["As it was."]


async def test_a_late_post_and_one_that_meets_a_serious_notice_are_held_with_an_alert(bot):
    await bot.start(ALERT_WEBHOOK_URL=bot.sandbox.alerts_url, PUBLIC_URL="https://bot.example")
    late, joke = [await bot.post("/api/posts", text=text, at=tomorrow()) for text in ("Late.", "A joke.")]
    falls_due(bot, late, minutes_ago=61)
    await bot.until(row(late), "held", "late")
    await bot.post("/api/notices", text="Sync is down.", serious=True)
    update = await bot.post("/api/posts", text="Still working on it.", at=tomorrow())
    falls_due(bot, joke)
    falls_due(bot, update, minutes_ago=59)
    await bot.until(row(joke), "held", "serious_notice")
    await bot.until(row(update), "replied")
    assert sum(alert.message.startswith("A post of your own is held") for alert in bot.stored.alerts()) == 2
    await eventually(lambda: any("https://bot.example/posts" in alert for alert in bot.sandbox.alerts))

    await bot.post(f"/api/engagements/{late['post_id']}/reply")
    assert [post.body for post in bot.read_posts()] == ["Still working on it.", "Late."]


@pytest.mark.parametrize(("reached_x", "ending"), [(False, "skipped"), (True, "replied")])
async def test_an_offer_in_doubt_is_looked_for_but_not_sent_again_once_its_notice_ends(bot, reached_x, ending):
    notice = await bot.post("/api/notices", text="Sync is down.")
    (offer,) = await bot.items(view="needs_you")
    bot.x.fail_next(POST, Fault(503, after=reached_x, delay=0.7))
    approving = asyncio.create_task(bot.api.post(f"/api/engagements/{offer['post_id']}/reply"))
    await eventually(lambda: bot.x.requests[POST])
    await bot.post(f"/api/notices/{notice['id']}/end")
    await approving
    await bot.until(row(offer), ending)
    assert (bot.x.requests[POST], len(bot.read_posts())) == (1, reached_x)


async def test_the_terminal_schedules_a_post_and_keeps_drafts_that_nobody_chose(bot, fleet):
    day = (datetime.now(UTC) + timedelta(days=2)).date()
    ran = await fleet.run("post", "Hello.", "--at", f"{day} 09:00", "--json", TIMEZONE="Asia/Tokyo")
    assert json.loads(ran.out)["due_at"] == f"{day}T00:00:00+00:00"
    await bot.post("/api/notices", text="Kettles are half price.")
    bot.model.says("One.", "Two.")
    await fleet.run("compose", "kettles", "--count", "1", "--hold", typed="1\ny\n")
    await fleet.run("compose", "kettles", "--count", "1")
    assert [item["draft"] for item in await bot.items(view="needs_you")][:2] == ["Two.", "One."]
    assert {"today", "notices"} <= bot.model.calls[-1].data.keys()

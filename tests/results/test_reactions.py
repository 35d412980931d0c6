"""Our replies' likes are read from X once a day, for three days, within the budget."""

import asyncio
from decimal import Decimal

import pytest

from lastword.core.failures import Failure
from lastword.sandbox.faults import Fault, problem
from tests.support.rig import eventually

TIMELINE = "GET /2/users/{id}/tweets"


def hours_pass(rig, hours):
    rig.stored.move_back("engagements", "sent_at", hours=hours)
    rig.stored.move_back("leases", "due_at", {"name": "reactions"}, hours=hours)


async def start(rig, **settings):
    """Returns the recurring task to call by hand, so that a test can tell when it has chosen not to read."""
    await rig.start(**settings)
    return rig.site.bot.reactions.read_if_due


async def a_reply(rig, who):
    return await rig.reply_to(await rig.say(who, "@lastword hello"))


def spent_on_reads(rig):
    return rig.stored.usd_charged(item="owned_read", budget="replies")


async def test_the_service_reads_the_numbers_by_itself_in_either_vocabulary(bot):
    liked, ignored = await a_reply(bot, "ana"), await a_reply(bot, "bo")
    liked.likes, ignored.views = 4, 70
    bot.world.post("cy", "an answer that never reached us", reply_to=liked)
    bot.sandbox.reads.retired.add("tweet.fields")
    hours_pass(bot, 2)
    await bot.start()

    async def measured():
        return (report := await bot.get("/api/report"))["measured"] and report

    report = await eventually(measured)
    assert (report["likes"], report["reply_backs"], spent_on_reads(bot)) == (4, 1, Decimal("0.002"))
    assert [(reply["reply_id"], reply["views"]) for reply in report["worst"]] == [(ignored.id, 70)]


async def test_a_reply_is_read_once_a_day_for_three_days(rig):
    read = await start(rig)
    reply, reads = await a_reply(rig, "ana"), []
    for hours in (0, 2, 23, 1, 24, 24, 24):
        hours_pass(rig, hours)
        reply.likes += 1
        await asyncio.gather(read(), read())
        reads.append(rig.x.requests[TIMELINE])
    assert reads == [0, 1, 1, 2, 3, 3, 3]
    assert (await rig.get("/api/report"))["likes"] == 5


async def test_reading_waits_for_the_budget_and_takes_a_tenth_of_it_at_most(rig):
    read = await start(rig, DAILY_BUDGET_USD="1.2")
    await a_reply(rig, "ana")
    for number in range(130):
        rig.world.post("lastword", f"Thought {number}.")
    (await a_reply(rig, "bo")).likes = 2
    rig.stored.set_spent("replies", 1.08)
    hours_pass(rig, 2)
    await read()
    assert rig.x.requests[TIMELINE] == 0

    rig.stored.start_new_budget_day()
    await read()
    assert spent_on_reads(rig) == Decimal("0.12")
    report = await rig.get("/api/report")
    assert (report["measured"], report["likes"], rig.x.requests[TIMELINE]) == (1, 2, 2)


@pytest.mark.parametrize("fault", [problem(400, "Invalid Request"), Fault(200, {"errors": [{"title": "Oops"}]})])
async def test_a_failed_read_is_not_taken_for_no_likes_and_is_tried_again_later(rig, fault):
    read = await start(rig)
    (await a_reply(rig, "ana")).likes = 2
    rig.x.fail_next(TIMELINE, fault)
    hours_pass(rig, 2)
    with pytest.raises(Failure):
        await read()
    await read()
    assert ((await rig.get("/api/report"))["measured"], rig.x.requests[TIMELINE]) == (0, 1)
    hours_pass(rig, 1)
    await read()
    assert (await rig.get("/api/report"))["likes"] == 2

import pytest

from lastword.sandbox.faults import LOCKED, NO_CREDITS, OUTAGE, UNAUTHORIZED, Fault, problem, rate_limit
from lastword.sandbox.server import POST, TIMELINE
from lastword.sandbox.x.shapes import activity_event
from tests.support.rig import QUICK, assert_has, eventually

DUPLICATE = problem(403, "Forbidden", "You are not allowed to create a Tweet with duplicate content.")


@pytest.fixture(autouse=True)
def x_lets_duplicates_through(sandbox):
    sandbox.posting.refuses_duplicates = False


@pytest.mark.parametrize(
    "fault",
    [
        Fault(503, after=True),
        Fault(after=True, drop=True),
        Fault(after=True, delay=QUICK.post_deadline + 0.5),
        Fault(201, "garbled", after=True),
        Fault(403, DUPLICATE.body, after=True),
    ],
    ids=["5xx", "dropped", "timeout", "garbled", "duplicate"],
)
async def test_a_reply_that_x_took_without_saying_so_is_adopted(bot, fault):
    bot.x.fail_next(POST, fault)
    mention = await bot.say("ana", "@lastword hello")
    await bot.reply_to(mention)
    assert bot.x.requests[POST] == 1
    assert {"item": "reply", "units": 1, "usd": 0.01} in (await bot.until(mention))["costs"]


@pytest.mark.parametrize("fault", [OUTAGE, Fault(drop=True)], ids=["5xx", "dropped"])
async def test_a_reply_that_x_did_not_take_is_resent_without_a_new_draft(bot, fault):
    bot.x.fail_next(POST, fault, fault)
    await bot.reply_to(await bot.say("ana", "@lastword hello"))
    assert (bot.x.requests[POST], bot.x.requests[TIMELINE], len(bot.model.calls)) == (3, 2, 1)


async def test_a_failed_look_is_not_absence(bot):
    bot.x.fail_next(POST, Fault(503, after=True))
    bot.x.fail_next(TIMELINE, Fault(200, {"errors": [{"title": "Oops"}]}), problem(403, "Forbidden"), *[OUTAGE] * 4)
    await bot.reply_to(await bot.say("ana", "@lastword hello"))
    assert (bot.x.requests[POST], bot.x.requests[TIMELINE]) == (1, 7)


async def test_the_look_goes_past_the_first_page(bot):
    bot.x.fail_next(POST, Fault(503, after=True))
    bot.sandbox.posting.listeners.append(lambda _: [bot.world.post("lastword", f"news {n}") for n in range(150)])
    await bot.reply_to(await bot.say("ana", "@lastword hello"))
    assert bot.x.requests[TIMELINE] == 2


async def test_an_opt_out_while_a_send_is_in_doubt_stops_the_resend(bot):
    bot.x.fail_next(POST, OUTAGE)
    bot.x.fail_all(TIMELINE, OUTAGE)
    mention = await bot.say("ana", "@lastword hello")
    await bot.until(mention, reason="unconfirmed")
    await bot.say("ana", "@lastword stop")
    bot.x.mend()
    assert (await bot.outcome(mention), bot.x.requests[POST]) == ("opted_out", 1)


async def test_a_duplicate_of_a_reply_to_someone_else_is_written_again_once_and_then_held(bot):
    bot.sandbox.posting.refuses_duplicates = True
    bot.model.says("Monday.", "Tuesday.", "On Tuesday.", "Friday.", "On Friday.")
    await bot.reply_to(await bot.say("ana", "@lastword when?"))
    bot.x.fail_next(POST, DUPLICATE)
    assert (await bot.reply_to(await bot.say("bo", "@lastword when?"))).body == "On Tuesday."
    assert bot.model.calls[-1].data["refused_as_duplicate"] == "Tuesday."
    bot.x.fail_all(POST, DUPLICATE)
    item = await bot.until(await bot.say("cy", "@lastword when?"))
    assert_has(item, status="held", reason="duplicate", draft="On Friday.")
    assert bot.x.requests[POST] == 5


@pytest.mark.parametrize(
    ("reason", "fault"),
    [("duplicate", DUPLICATE), ("x_refused", problem(403, "Forbidden", "Odd.")), ("rate_limited", rate_limit(3600))],
)
async def test_the_owners_answer_after_x_refused_ours_is_free_and_begins_a_takeover(bot, reason, fault):
    bot.x.fail_all(POST, fault)
    await bot.until(mention := await bot.say("ana", "@lastword when?"), reason=reason)
    await bot.say("lastword", "Sam here.", reply_to=mention)
    human = await bot.reply_to(mention)
    assert await bot.outcome(await bot.say("ana", "thanks Sam", reply_to=human)) == "with_person"
    assert bot.stored.charges(item="reply") == []


async def test_a_duplicate_after_a_rate_limit_is_still_written_again(bot):
    bot.model.says("Tuesday.", "On Tuesday.")
    bot.x.fail_next(POST, rate_limit(0), DUPLICATE)
    assert (await bot.reply_to(await bot.say("ana", "@lastword when?"))).body == "On Tuesday."


async def test_a_draft_that_an_edit_replaces_is_not_called_a_duplicate(bot):
    bot.x.fail_next(POST, rate_limit(1))
    await bot.until(mention := await bot.say("ana", "@lastword when?"), reason="rate_limited")
    await bot.sandbox.deliver(bot.world.edit(mention, "@lastword where?"))
    await bot.reply_to(mention)
    assert ["refused_as_duplicate" in call.data for call in bot.model.calls] == [False, False]


async def test_a_draft_that_may_have_reached_x_keeps_its_words_when_x_calls_it_a_duplicate(bot):
    bot.x.fail_next(POST, OUTAGE, *[DUPLICATE] * 3)
    item = await bot.until(await bot.say("ana", "@lastword hello"))
    assert (item["reason"], bot.x.requests[POST], len(bot.model.calls)) == ("duplicate", 4, 1)


async def test_an_unknown_403_is_final_and_its_body_is_kept(bot):
    bot.x.fail_next(POST, problem(403, "Forbidden", "Mercury is in retrograde."))
    item = await bot.until(await bot.say("ana", "@lastword hello"))
    assert (item["reason"], bot.x.requests[POST]) == ("x_refused", 1)
    assert "Mercury is in retrograde." in item["detail"]


@pytest.mark.parametrize("status", [400, 403])
async def test_only_five_unknown_refusals_in_a_row_halt_the_bot(bot, status):
    unknown, known = problem(status, "Forbidden", "Odd."), problem(403, "Forbidden", "…restricted who can reply…")
    bot.x.fail_next(POST, *[unknown] * 4, Fault(), *[unknown] * 4, known, unknown)
    for number in range(10):
        assert not (await bot.get("/api/status"))["halted"]
        outcome = await bot.outcome(await bot.say(f"user{number}", "@lastword hello"))
        assert outcome == ("replied" if number == 4 else "x_refused")
    await bot.until(await bot.say("ana", "@lastword hello"), "queued", "halted")
    assert [len(await bot.items(reason=reason)) for reason in ("halted", "x_refused")] == [5, 5]


async def test_a_429_that_shows_quota_left_still_rests_and_outlives_a_restart(bot):
    limit = rate_limit(3, remaining=42)
    bot.x.fail_next(POST, limit)
    first = await bot.say("ana", "@lastword hello")
    await bot.until(first, "queued", "rate_limited")
    await bot.start()
    replies = [await bot.reply_to(mention) for mention in (await bot.say("bo", "@lastword hello"), first)]
    assert min(reply.created_at.timestamp() for reply in replies) >= int(limit.headers["x-rate-limit-reset"])
    assert (bot.x.requests[POST], len(bot.model.calls)) == (3, 2)


@pytest.mark.parametrize("fault", [NO_CREDITS, UNAUTHORIZED], ids=["credits", "credential"])
async def test_a_halt_keeps_the_queue_drafts_nothing_and_is_probed_at_start(bot, fault):
    bot.x.fail_all("*", fault)
    mentions = []
    for who in ("ana", "bo", "cy"):
        mentions.append(await bot.say(who, "@lastword hello"))
        await bot.until(mentions[-1], "queued", "halted")
    assert (bot.x.requests[POST], len(bot.model.calls)) == (1, 1)
    bot.x.mend()
    await bot.start()
    for mention in mentions:
        await bot.reply_to(mention)
    assert len(bot.model.calls) == 3


async def test_x_revoking_our_access_is_a_halt(bot):
    await bot.sandbox.send(activity_event(bot.world.bot, "oauth.revoke", {"user_id": "1"}))
    assert not (await bot.get("/api/status"))["halted"]
    await bot.sandbox.send({"user_event": {"revoke": {"source": {"user_id": bot.world.bot.id}}}})
    await bot.until(await bot.say("ana", "@lastword hello"), "queued", "halted")
    assert not bot.model.calls


async def test_an_edit_while_a_failed_send_is_in_doubt_is_what_gets_answered(bot):
    bot.x.fail_next(POST, OUTAGE)
    bot.x.fail_all(TIMELINE, OUTAGE)
    first = await bot.say("ana", "@lastword helo")
    await bot.until(first, reason="unconfirmed")
    edited = await bot.sandbox.deliver(bot.world.edit(first, "@lastword hello"))
    bot.x.mend()
    assert ((await bot.reply_to(first)).parent, bot.model.calls[-1].mention) == (edited, edited.text)


async def test_the_replies_that_an_outage_left_in_doubt_share_their_reads_of_the_timeline(bot):
    bot.x.fail_all("*", OUTAGE)
    mentions = [await bot.say(f"user{number}", "@lastword hello") for number in range(30)]
    await eventually(lambda: bot.x.requests[TIMELINE] > 3)
    bot.x.mend()
    for mention in mentions:
        await bot.reply_to(mention)
    assert bot.sandbox.reads.posts_read <= 3 * len(mentions), "A read for each reply would buy over 400 posts."


async def test_a_locked_account_gives_no_mention_up_and_stays_halted_until_a_post_goes_through(bot):
    bot.x.fail_all(POST, LOCKED)
    mentions = [await bot.say(f"user{number}", "@lastword hello") for number in range(8)]
    for mention in mentions:
        await bot.until(mention, "queued", "halted")
    refused = bot.x.requests[POST]
    await bot.post("/api/check")
    await eventually(lambda: bot.x.requests[POST] > refused)
    assert "locked" in (await bot.get("/api/status"))["barriers"][0]["detail"]
    bot.x.mend()
    await bot.post("/api/check")
    for mention in mentions:
        await bot.reply_to(mention)

from datetime import timedelta
from typing import NamedTuple

from structlog.testing import capture_logs

from lastword.sandbox.faults import ONLY_ERRORS, OUTAGE, Fault, problem
from lastword.sandbox.server import MENTIONS, TIMELINE
from tests.support.rig import eventually

POLLING = {"CATCH_UP_SECONDS": "0.2"}


async def polls(rig, count):
    wanted = rig.x.requests[MENTIONS] + count
    await eventually(lambda: rig.x.requests[MENTIONS] >= wanted)


class Link(NamedTuple):
    has_worked: bool
    failure: str | None


def link(rig, name):
    health = rig.stored.health(name)
    return Link(has_worked=bool(health.worked_at), failure=health.said if health.failing_since else None)


async def settle_cursor(rig):
    """Lets the minute pass for which the poll keeps reading a mention again."""
    await eventually(lambda: rig.stored.poll_cursor().next_id)
    rig.stored.move_back("poll_cursor", "next_seen_at", minutes=1)
    await eventually(lambda: rig.stored.poll_cursor().newest_id)


async def test_a_first_start_answers_no_old_mention_and_skips_no_new_one(rig):
    for number in range(200):
        rig.world.post(f"user{number}", "@lastword hello", age=timedelta(minutes=1))
    rig.x.fail_all(MENTIONS, OUTAGE)
    await rig.start(**POLLING)
    new = rig.world.post("ana", "@lastword hello")
    await rig.stop()
    rig.x.mend()
    await rig.start(**POLLING)
    await rig.reply_to(new)
    assert len(await rig.items()) == 1
    assert rig.stored.billed_ids("owned_read") == [new.id]


async def test_every_page_is_stored_and_the_cursor_moves_only_after_the_last(rig):
    await rig.start(DAILY_BUDGET_USD="0")
    missed = [rig.world.post(f"user{number}", "@lastword hello") for number in range(145)]
    await rig.say("ana", "@lastword heard by the webhook")
    rig.x.fail_next(MENTIONS, Fault())
    rig.x.fail_all(MENTIONS, OUTAGE)
    await rig.start(DAILY_BUDGET_USD="0", **POLLING)
    await polls(rig, 6)
    assert len(await rig.items()) == 100
    assert rig.stored.poll_cursor().next_id is None

    rig.x.mend()
    await settle_cursor(rig)
    assert {item["post_id"] for item in await rig.items()} > {post.id for post in missed}
    read = rig.sandbox.reads.posts_read
    await polls(rig, 2)
    assert rig.sandbox.reads.posts_read == read
    assert {charge.item for charge in rig.stored.charges() if charge.item.endswith("_read")} == {"owned_read"}
    assert rig.stored.units_charged("owned_read") == 146


async def test_a_post_that_arrives_as_a_mention_as_a_reply_and_by_poll_gets_one_reply(rig):
    await rig.start(**POLLING)
    first = await rig.reply_to(await rig.say("ana", "@lastword hello"))
    both = await rig.say("ana", "@lastword again", reply_to=first)
    assert len(rig.sandbox.events_for(both)) == 2
    await rig.reply_to(both)
    await polls(rig, 2)
    assert len(await rig.items()) == len(rig.world.bot_posts) == 2


async def test_the_poll_sees_carried_handles_for_what_they_are(rig):
    await rig.start(**POLLING)
    ann = rig.world.post("ann", "@lastword hi")
    assert await rig.outcome(rig.world.post("bo", "same here", reply_to=ann)) == "not_addressed"
    await rig.reply_to(ann)


async def test_a_poll_that_fails_in_any_way_is_not_shown_as_working_and_x_is_quoted(rig):
    rig.x.fail_all(MENTIONS, OUTAGE)
    await rig.start(**POLLING)
    token = rig.sandbox.keys.access_token
    for fault, said in [
        (OUTAGE, "Service Unavailable"),
        (Fault(400, {"errors": [{"message": "Unknown parameter"}]}), "Unknown parameter"),
        (problem(403, "Forbidden", f"Not with {token}"), "Not with [hidden]"),
        (problem(404, "No such timeline"), "No such timeline"),
        (ONLY_ERRORS, "Something went wrong."),
    ]:
        with capture_logs() as logged:
            rig.x.fail_all(MENTIONS, fault)
            await eventually(lambda said=said: said in (link(rig, "poll").failure or ""))
        assert not link(rig, "poll").has_worked
        assert any(line.get("status") == fault.status and said in line["said"] for line in logged)
        assert token not in str(logged)
    rig.x.mend()
    await eventually(lambda: link(rig, "poll") == Link(has_worked=True, failure=None))


async def test_a_cursor_that_x_rejects_costs_one_refusal_and_brings_no_expired_text_back(rig):
    await rig.start(**POLLING)
    await rig.reply_to(first := rig.world.post("ana", "@lastword hello"))
    await settle_cursor(rig)
    await rig.reply_to(second := rig.world.post("bo", "@lastword hello"))
    rig.stored.expire_text(parent_id=None)
    with capture_logs() as logged:
        rig.sandbox.reads.oldest_since_id = int(second.id)
        await rig.reply_to(rig.world.post("cy", "@lastword hello"))
        await polls(rig, 3)
    assert [line["status"] for line in logged if "said" in line] == [400]
    assert {post.id for post in rig.stored.rows("posts", text=None)} == {first.id, second.id}


async def test_after_eight_quiet_days_the_poll_reads_no_further_back_than_a_mention_may_wait(bot):
    await bot.stop()
    bot.sandbox.reads.oldest_since_id = int(bot.world.next_id())
    bot.stored.set_ago("account", "first_started_at", days=30)
    bot.stored.change("poll_cursor", newest_id=str(int(bot.world.next_id()) - (8 * 86_400_000 << 22)))
    bot.world.post("ana", "@lastword hello", age=timedelta(hours=25))
    recent = bot.world.post("bo", "@lastword hello", age=timedelta(hours=23))
    await bot.start(**POLLING)
    await bot.reply_to(recent)
    assert bot.stored.billed_ids("owned_read") == [recent.id]


async def test_a_mention_that_x_lists_after_a_newer_one_is_found(rig):
    await rig.start(**POLLING)
    late = rig.world.post("ana", "@lastword hello")
    late.listed = False
    await rig.reply_to(rig.world.post("bo", "@lastword hello"))
    await polls(rig, 2)
    late.listed = True
    await rig.reply_to(late)
    assert link(rig, "events") == Link(has_worked=False, failure=None)


async def test_an_edit_is_found_although_x_never_listed_its_first_version(rig):
    await rig.start(**POLLING)
    original = rig.world.post("ana", "@lastword hello")
    original.listed = False
    edit = rig.world.edit(original, "@lastword hello again")
    assert (await rig.reply_to(original)).parent.id == edit.id


async def test_a_follow_up_is_found_soon_and_only_other_finds_count_against_the_events(rig):
    await rig.start(CATCH_UP_SECONDS="3600")
    await eventually(lambda: link(rig, "poll").has_worked)
    reply = await rig.reply_to(await rig.say("ana", "@lastword hello"))
    await rig.reply_to(rig.world.post("ana", "and then?", reply_to=reply))
    await polls(rig, 2)
    assert link(rig, "events") == Link(has_worked=True, failure=None)
    await rig.reply_to(rig.world.post("bo", "@lastword hello"))
    assert "lastword doctor" in await eventually(lambda: link(rig, "events").failure)


async def test_a_mention_posted_during_a_restart_does_not_count_against_the_events(bot):
    await bot.reply_to(await bot.say("ana", "@lastword hello"))
    await bot.stop()
    mention = bot.world.post("bo", "@lastword hello")
    await bot.start(**POLLING)
    await bot.reply_to(mention)
    await polls(bot, 3)
    assert link(bot, "events") == Link(has_worked=True, failure=None)


async def test_zero_turns_the_poll_off_at_start_too(bot):
    await bot.reply_to(await bot.say("ana", "@lastword hello"))
    assert bot.x.requests[MENTIONS] == 0


async def test_a_mention_that_the_owner_answered_during_downtime_is_not_answered_again(bot):
    await bot.stop()
    mention = bot.world.post("ana", "@lastword hello")
    by_hand = bot.world.post("lastword", "typed by a person", reply_to=mention)
    await bot.start(**POLLING)
    assert await bot.reply_to(mention) is by_hand


async def restored_after_answering(rig, cluster, answer):
    """Takes a backup, lets `answer` happen, and goes back to the backup."""
    await rig.stop()
    backup = cluster.copy(rig.database_url)
    await rig.start()
    await answer()
    await rig.stop()
    rig.database_url = backup
    rig.sandbox.posting.refuses_duplicates = False


async def test_a_mention_that_was_waiting_in_a_backup_is_not_answered_again_even_if_the_look_fails(rig, cluster):
    await rig.start(DAILY_BUDGET_USD="0")
    answered = await rig.say("ana", "@lastword hello")
    await restored_after_answering(rig, cluster, lambda: rig.reply_to(answered))
    rig.x.fail_all(TIMELINE, OUTAGE)
    await rig.start()
    await rig.until(answered, reason="retrying")
    await rig.reply_to(await rig.say("bo", "@lastword a new mention need not wait"))
    rig.x.mend()
    await rig.reply_to(answered)
    assert len(rig.model.calls) == 2


async def test_a_draft_that_was_held_in_a_backup_and_approved_since_is_settled(rig, cluster):
    await rig.start(REPLY_MODE="review")
    await rig.until(held := await rig.say("ana", "@lastword hello"), "held")
    await restored_after_answering(rig, cluster, lambda: rig.post(f"/api/engagements/{held.id}/reply"))
    await rig.start(REPLY_MODE="review")
    await rig.reply_to(held)


async def test_someone_who_was_first_answered_after_a_backup_can_be_handed_back_by_their_handle(rig, cluster):
    async def answer_ana():
        await rig.reply_to(await rig.say("ana", "@lastword hello"))

    await rig.start()
    await restored_after_answering(rig, cluster, answer_ana)
    await rig.start(**POLLING)
    (mention,) = rig.world.mentions
    item = await rig.until(mention, "replied")
    assert (item["author"], bool(item["with_person_until"])) == ("ana", True)
    await rig.post("/api/authors/ana/hand-back")
    assert (await rig.until(mention, "replied"))["with_person_until"] is None


async def test_a_restart_reads_the_timeline_once_for_all_that_is_waiting_and_otherwise_not_at_all(rig):
    await rig.start(DAILY_BUDGET_USD="0")
    waiting = [await rig.say(f"user{number}", "@lastword hello") for number in range(5)]
    for _ in range(2):
        await rig.start()
        for mention in [*waiting, await rig.say("ana", "@lastword hello")]:
            await rig.reply_to(mention)
        assert rig.x_reads == 1


async def test_with_no_webhook_a_mention_that_the_owner_answered_during_a_pause_is_not_answered_again(bot):
    await bot.post("/api/pause")
    await bot.until(mention := await bot.say("ana", "@lastword hello"), reason="paused")
    by_hand = bot.world.post("lastword", "typed by a person", reply_to=mention)
    await bot.post("/api/resume")
    assert await bot.reply_to(mention) is by_hand


async def test_the_poll_keeps_mentions_and_opt_outs_while_the_bots_timeline_cannot_be_read(rig):
    rig.x.fail_all(TIMELINE, problem(403, "Forbidden"))
    await rig.start(**POLLING)
    mention, stop = rig.world.post("ana", "@lastword hello"), rig.world.post("bo", "@lastword stop")
    await rig.until(stop, reason="opted_out")
    await rig.until(mention, reason="retrying")
    rig.x.mend()
    await rig.reply_to(mention)


async def test_stop_and_start_in_one_batch_apply_in_the_order_that_they_were_written(bot):
    await bot.post("/api/pause")
    late_stop = bot.world.post("cy", "@lastword stop")
    await bot.say("cy", "@lastword start")
    await bot.until(waiting := await bot.say("ana", "@lastword hello"), reason="paused")
    await bot.stop()
    for who, word in (("ana", "stop"), ("bo", "start"), ("ana", "start"), ("bo", "stop")):
        bot.world.post(who, f"@lastword {word}")

    await bot.start(CATCH_UP_SECONDS="60")
    await bot.until(waiting, reason="opted_out")
    await bot.until(late_stop)
    assert bot.stored.row("authors", opted_out=True).id == bot.world.account("bo").id

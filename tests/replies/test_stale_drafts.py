"""No draft is sent unseen after a notice or a fact that it was written from has changed."""

import pytest
from sqlalchemy import select

from lastword.core.last_check import MAX_TIMES_DRAFTED
from lastword.knowledge.notices import edit_notice, end_notice, open_notice
from lastword.sandbox.faults import OUTAGE
from lastword.sandbox.model.judgement import PASS
from lastword.sandbox.server import CHAT, POST, TIMELINE
from tests.support.rig import eventually


async def approve(rig, mention, **body):
    return (await rig.api.post(f"/api/engagements/{mention.id}/reply", json=body)).status_code


async def held(rig, who, text="hello"):
    await rig.until(mention := await rig.say(who, f"@lastword {text}"), "held")
    return mention


async def marked(rig, mention):
    async def item():
        seen = await rig.until(mention, "held")
        return seen["stale"] and seen

    return await eventually(item)


async def at_rest(rig):
    """Waits until the service has compared every draft with the present."""

    async def done():
        return not (await rig.site.db.execute(select(rig.site.bot.stale_drafts.is_due))).scalar_one()

    await eventually(done)


async def test_a_draft_that_was_being_written_as_a_notice_opened_is_written_again(bot):
    bot.model.says("Try without your ad blocker.", "We are on it.")
    with bot.sandbox.llm.stalled():
        mention = await bot.say("ana", "@lastword is it down?")
        await eventually(lambda: bot.sandbox.llm.requests[CHAT])
        await open_notice(bot.site.db, "The site is down.")
    assert (await bot.reply_to(mention)).body == "We are on it."


async def test_a_notice_that_keeps_changing_ends_in_a_hold(bot):
    await open_notice(bot.site.db, "Down.")

    def change_it(call):
        notice = bot.stored.row("notices")
        bot.stored.change("notices", text=f"{notice.text}.", version=notice.version + 1)
        return PASS

    bot.model.judge = change_it
    item = await bot.until(await bot.say("ana", "@lastword is it down?"))
    assert (item["reason"], item["stale"], len(bot.model.calls)) == ("stale_draft", True, MAX_TIMES_DRAFTED)


async def test_a_held_draft_is_marked_and_is_sent_only_by_someone_who_could_see_that(rig):
    await rig.start(REPLY_MODE="review")
    notice = await open_notice(rig.site.db, "Down.")
    ana, bo = await held(rig, "ana"), await held(rig, "bo")
    before = await rig.until(ana)
    await edit_notice(rig.site.db, notice.id, hours=9)
    await at_rest(rig)
    assert await rig.until(ana) == before

    rig.stored.set_ago("notices", "ends_at", seconds=0)
    assert await approve(rig, ana, version=before["version"]) == 409
    item = await marked(rig, ana)
    assert "A notice has" in item["stale_explanation"]
    assert (await marked(rig, bo))["reason"] == "review"
    assert (await approve(rig, ana, version=item["version"]), await approve(rig, bo)) == (200, 200)
    assert len(rig.read_posts()) == 2


async def test_an_approved_draft_that_still_waits_goes_back_to_held_but_typed_text_is_sent(rig):
    await rig.start(REPLY_MODE="review")
    ana, bo = await held(rig, "ana"), await held(rig, "bo")
    await rig.post("/api/pause")
    assert (await approve(rig, ana), await approve(rig, bo, text="Mine.")) == (202, 202)
    notice = await open_notice(rig.site.db, "Down.")
    assert await approve(rig, ana, version=(await marked(rig, ana))["version"]) == 202
    await at_rest(rig)
    assert (await rig.get(f"/api/engagements/{ana.id}"))["status"] == "queued"

    await end_notice(rig.site.db, notice.id)
    await rig.post("/api/resume")
    assert (await rig.reply_to(bo)).body == "Mine."
    assert (await marked(rig, ana))["reason"] == "stale_draft"


async def test_a_draft_that_may_have_reached_x_is_held_with_its_words(bot):
    bot.model.says("Monday.")
    bot.x.fail_next(POST, OUTAGE)
    bot.x.fail_all(TIMELINE, OUTAGE)
    await bot.until(mention := await bot.say("ana", "@lastword when?"), "posting", "unconfirmed")
    await open_notice(bot.site.db, "Down.")
    bot.x.mend()
    assert (await marked(bot, mention))["draft"] == "Monday."
    assert (await bot.post("/api/stale-drafts/redraft", post_ids=[mention.id]))["unchanged"] == [mention.id]
    assert (len(bot.model.calls), bot.x.requests[POST]) == (1, 1)


async def test_only_a_change_to_a_fact_that_was_shown_makes_a_draft_stale(rig, tmp_path):
    (tmp_path / "facts").mkdir()
    plans = tmp_path / "facts/plans.md"
    plans.write_text("# Studio\nStudio costs $12 a month.\n")
    settings = {"REPLY_MODE": "review", "PROMPTS_DIR": str(tmp_path)}
    await rig.start(**settings)
    asked, banter, released = await held(rig, "ana", "what is Studio?"), await held(rig, "bo"), await held(rig, "cy")
    rig.stored.change_mentions(only=released, basis="{}")

    async def stale():
        await at_rest(rig)
        return {item["post_id"] for item in await rig.items() if item["stale"]}

    (tmp_path / "facts/pets.md").write_text("# Pets\nDogs are welcome.\n")
    await rig.start(**settings)
    assert await stale() == set()
    plans.write_text("# Studio\nStudio costs $15 a month.\n")
    assert "A fact" in (await marked(rig, asked))["stale_explanation"]
    assert await stale() == {asked.id}
    (tmp_path / "facts.md").write_text("We close on Sundays.")
    await marked(rig, banter)
    assert await stale() == {asked.id, banter.id}
    await open_notice(rig.site.db, "Down.")
    await marked(rig, released)


@pytest.mark.parametrize(("flags", "typed"), [(["--yes"], ""), ([], "y\n")])
async def test_the_command_asks_before_it_sends_a_stale_draft(rig, fleet, flags, typed):
    await rig.start(REPLY_MODE="review")
    mention = await held(rig, "ana")
    await open_notice(rig.site.db, "Down.")
    unasked = await fleet.run("reply", mention.id)
    assert "A notice has" in unasked.err and "--yes" in unasked.err and not rig.x.requests[POST]
    await fleet.run("reply", mention.id, *flags, typed=typed)
    await rig.reply_to(mention)

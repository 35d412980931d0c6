"""One database serves one account."""

import pytest

from lastword.account.ownership import OtherAccount
from lastword.sandbox.faults import OUTAGE
from lastword.sandbox.server import open_sandbox
from tests.support.rig import Rig


@pytest.fixture
async def second(database_url):
    """Another account, with keys of its own, pointed at the same database."""
    async with open_sandbox("kettlebot") as sandbox:
        sandbox.world.bot.id, sandbox.keys.access_token = "7000", "7000-kettlebot"
        rig = Rig(sandbox, database_url)
        yield rig
        await rig.stop()
        await rig.api.aclose()


@pytest.mark.parametrize("user_id", ["7000", "", "900"], ids=["its own id", "no id", "the first one's id"])
async def test_a_second_account_is_refused_with_both_names_and_the_fix(bot, second, user_id):
    with pytest.raises(OtherAccount, match=r"@lastword.*@kettlebot.*DATABASE_URL.*DATA_DIR"):
        await second.start(X_USER_ID=user_id, REPLY_MODE="dry-run")
    assert bot.stored.row("controls").dry_run is False


async def test_a_second_account_is_refused_while_x_is_down(bot, second):
    second.x.fail_all("*", OUTAGE)
    with pytest.raises(OtherAccount, match="X_USER_ID=900"):
        await second.start(X_USER_ID="")


async def test_a_second_accounts_refresh_token_does_not_replace_the_stored_sign_in(rig):
    first = rig.oauth2_only(X_REFRESH_TOKEN=rig.sandbox.oauth2.seed())
    await rig.start(**first)
    await rig.reply_to(await rig.say("ana", "@lastword hello"))
    stored = rig.stored.grants()
    with pytest.raises(OtherAccount):
        await rig.start(**first | {"X_REFRESH_TOKEN": "another", "X_HANDLE": "kettlebot", "X_USER_ID": ""})
    assert rig.stored.grants() == stored


async def test_a_renamed_account_starts(bot):
    bot.world.rename("lastword", "finalword")
    await bot.start(X_USER_ID="")
    await bot.reply_to(await bot.say("ana", "@finalword hello"))


async def test_a_process_with_replies_off_does_not_end_the_services_dry_run(rig, fleet):
    await rig.start(REPLY_MODE="dry-run")
    await rig.until(mention := await rig.say("ana", "@lastword hello"))
    await rig.start(REPLY_MODE="off")
    assert "Dry run is on" in (await fleet.run("reply", mention.id, "By hand.", REPLY_MODE="auto")).err
    await rig.start(REPLY_MODE="review")
    await fleet.run("reply", mention.id, "By hand.")
    assert (await rig.reply_to(mention)).body == "By hand."


@pytest.mark.parametrize("id_is_set", [True, False])
async def test_the_bots_turns_keep_the_spelling_that_x_gives_its_handle(rig, id_is_set):
    rig.world.rename("lastword", "QuipBot")
    settings = {} if id_is_set else {"X_USER_ID": ""}
    await rig.start(**settings)
    await rig.reply_to(await rig.say("bo", "@QuipBot hello"))
    await rig.start(**settings)
    earlier = rig.world.post("QuipBot", "Once.", reply_to=rig.world.post("ana", "@quipbot hi"))
    mention = await rig.say("ana", "and then?", reply_to=earlier)
    await rig.until(mention, "replied")
    await rig.start(**settings)
    thread = (await rig.get(f"/api/engagements/{mention.id}"))["thread"]
    assert {turn["author"] for turn in thread if turn["is_bot"]} == {"QuipBot"}
    rig.read_posts()

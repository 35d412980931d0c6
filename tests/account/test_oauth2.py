import pytest

from lastword.sandbox.faults import OUTAGE
from lastword.sandbox.server import POST
from lastword.sandbox.x.oauth2 import TOKEN
from tests.support.postgres import everything_in


@pytest.fixture
def seeded(rig):
    return rig.oauth2_only(X_REFRESH_TOKEN=rig.sandbox.oauth2.seed())


async def chat(rig, who):
    await rig.reply_to(await rig.say(who, "@lastword hello"))


async def test_the_bot_replies_with_oauth2_alone_and_keeps_its_tokens_encrypted(rig, seeded):
    for who in ("ana", "bo"):
        await rig.start(**seeded)
        await chat(rig, who)
    assert (rig.x.requests[TOKEN], rig.sandbox.oauth2.spent_presented) == (1, 0)
    stored = everything_in(rig.database_url)
    assert ("refresh-" in stored, "access-" in stored) == (False, False)


@pytest.mark.parametrize(("lifetime", "refreshes"), [(290, 2), (400, 1)])
async def test_a_token_is_replaced_five_minutes_before_it_expires(rig, seeded, lifetime, refreshes):
    rig.sandbox.oauth2.lifetime = lifetime
    await rig.start(**seeded)
    await chat(rig, "ana")
    await chat(rig, "bo")
    assert rig.x.requests[TOKEN] == refreshes


async def test_a_401_is_one_refresh_and_one_more_try(rig, seeded):
    await rig.start(**seeded)
    await chat(rig, "ana")
    rig.sandbox.keys.user_tokens.clear()
    await chat(rig, "bo")
    assert (rig.x.requests[TOKEN], rig.x.requests[POST]) == (2, 3)


async def test_an_outage_of_the_token_endpoint_does_not_lose_the_grant(rig, seeded):
    rig.x.fail_next(TOKEN, OUTAGE, OUTAGE)
    await rig.start(**seeded)
    await chat(rig, "ana")
    assert rig.x.requests[TOKEN] == 3


async def test_a_dead_grant_needs_reauth_until_a_new_seed_replaces_it(rig, seeded):
    rig.sandbox.oauth2.refresh_tokens.clear()
    await rig.start(**seeded)
    item = await rig.until(mention := await rig.say("ana", "@lastword hello"), reason="halted")
    assert "lastword auth login" in item["detail"]
    assert (await rig.get("/api/status"))["barriers"][0]["halt"] == "needs_reauth"
    await rig.start(**seeded | {"X_REFRESH_TOKEN": rig.sandbox.oauth2.seed()})
    await rig.reply_to(mention)
    await rig.start(**seeded)
    await chat(rig, "bo")
    assert rig.sandbox.oauth2.spent_presented == 1


async def test_a_public_client_uses_token_key_and_a_changed_key_is_explained(rig, seeded):
    rig.sandbox.oauth2.confidential = False
    public = seeded | {"X_CLIENT_SECRET": "", "X_API_SECRET": rig.sandbox.keys.api_secret}
    await rig.start(**public, TOKEN_KEY="one")
    await chat(rig, "ana")
    await rig.start(**public, TOKEN_KEY="two")
    assert "TOKEN_KEY" in (await rig.until(await rig.say("bo", "@lastword hello"), reason="halted"))["detail"]

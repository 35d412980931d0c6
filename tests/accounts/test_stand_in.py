"""The sandbox keeps the accounts of one app apart as X does, since the other tests here rely on that."""

import pytest

from lastword.sandbox.faults import OUTAGE
from lastword.sandbox.server import POST
from lastword.sandbox.x.oauth2 import EVERYTHING
from lastword.sandbox.x.posting import PostingLimit
from tests.support.rig import READ


async def signed_in(sandbox, handle):
    """The headers of an access token that has been through one renewal."""
    keys, tokens = sandbox.keys, {"refresh_token": sandbox.oauth2.seed(EVERYTHING, handle)}
    for _ in range(2):
        form = {"grant_type": "refresh_token", "refresh_token": tokens["refresh_token"]}
        answer = await sandbox.http.post(
            f"{sandbox.url}/2/oauth2/token", data=form, auth=(keys.client_id, keys.client_secret)
        )
        tokens = answer.json()
    return {"Authorization": f"Bearer {tokens['access_token']}"}


async def test_posts_faults_and_limits_belong_to_the_owner_of_the_token_and_the_daily_limit_to_the_app(sandbox):
    support = sandbox.add_account("support")
    tokens = {handle: await signed_in(sandbox, handle) for handle in ("lastword", "support")}
    sandbox.posting.listeners.append(READ.add)
    mention = sandbox.world.post("ana", "@support hello")

    async def reply(handle, text, to=mention):
        body = {"text": text, "reply": {"in_reply_to_tweet_id": to.id}}
        return await sandbox.http.post(f"{sandbox.url}/2/tweets", json=body, headers=tokens[handle])

    assert [(await reply(who, "Hi.")).status_code for who in ("lastword", "support", "support")] == [403, 201, 403]
    assert (len(support.world.answers_to(mention)), sandbox.world.bot_posts, sandbox.world.mentions) == (1, [], [])

    both = sandbox.world.post("bo", "@support @lastword hello")
    support.x.fail_next(POST, OUTAGE)
    assert [(await reply(who, "Hi.", both)).status_code for who in tokens] == [201, 503]
    assert (support.x.requests[POST], sandbox.x.requests[POST]) == (3, 5)

    sandbox.posting.limit, sandbox.posting.app_limit = PostingLimit(2, 900), PostingLimit(3, 86_400)
    answers = [await reply(who, f"Take {n}.", both) for n, who in enumerate(["support"] * 3 + ["lastword"] * 2)]
    assert [answer.status_code for answer in answers] == [201, 201, 429, 201, 429]
    assert [answers[n].headers.get("x-app-limit-24hour-remaining") for n in (2, 4)] == [None, "0"]


@pytest.mark.usefixtures("either_format")
async def test_a_post_sets_off_one_event_for_each_account_that_it_tags(sandbox):
    tagged = [sandbox.add_account(handle).world.bot.id for handle in ("support", "sales")]
    events = sandbox.events_for(sandbox.world.post("ana", "@support @sales hello"))
    assert [event.get("for_user_id") or event["data"]["filter"]["user_id"] for event in events] == tagged

import asyncio
import json

import pytest

from lastword.sandbox.faults import OUTAGE
from lastword.sandbox.x import shapes
from lastword.sandbox.x.keys import signature


async def test_the_crc_is_answered_with_the_api_secret(bot):
    answer = await bot.get("/webhooks/x", crc_token="Mz+/a_-=")
    assert answer == {"response_token": signature(bot.sandbox.keys.api_secret, b"Mz+/a_-=")}


@pytest.mark.parametrize("token", ['{"for_user_id":"900"}', "", "a" * 300, "abc\n"])
async def test_the_crc_cannot_be_used_to_sign_a_body(bot, token):
    assert (await bot.api.get("/webhooks/x", params={"crc_token": token})).status_code == 400


async def test_each_signature_header_is_checked_against_its_own_secret(rig):
    await rig.start(X_CLIENT_SECRET=rig.sandbox.keys.client_secret)
    (old, by_api_secret), (new, by_client_secret) = rig.sandbox.sign(b"{}").items()

    async def status(headers):
        return (await rig.api.post("/webhooks/x", content=b"{}", headers=headers)).status_code

    assert [await status({old: by_api_secret}), await status({new: by_client_secret})] == [200, 200]
    wrong = [{}, {old: by_client_secret}, {new: by_api_secret}, {old: "sha256=é".encode()}]
    assert [await status(headers) for headers in wrong] == [401] * 4


@pytest.mark.parametrize(
    ("body", "status"),
    [(b"not json", 400), (b"\xff\xfe\xfd", 400), (b"[]", 400), (b"[" * 100_000, 400), (b" " * (2**20 + 1), 413)],
    ids=["text", "bytes", "list", "nested", "huge"],
)
async def test_a_bad_body_gets_a_clear_status(bot, body, status):
    assert (await bot.sandbox.send(body)).status_code == status


async def test_a_mention_is_committed_before_the_200_and_answered_once(bot, either_format):
    mention = await bot.say("ana", "@lastword hello")
    assert bot.stored.mention().post_id == mention.id
    await asyncio.gather(*(bot.sandbox.deliver(mention) for _ in range(5)))
    await bot.reply_to(mention)
    await bot.sandbox.deliver(mention)
    assert len(await bot.items()) == len(bot.model.calls) == 1


async def test_a_malformed_event_does_not_sink_its_neighbours(bot):
    good = bot.world.post("ana", "@lastword hello")
    events = [None, {"id_str": "1"}, shapes.legacy_post(good) | {"created_at": "soon"}, shapes.legacy_post(good)]
    assert (await bot.sandbox.send(shapes.legacy_event(bot.world.bot, tweet_create_events=events))).is_success
    await bot.reply_to(good)


async def test_nul_and_lone_surrogates_do_not_lose_a_mention(bot, either_format):
    mention = await bot.say("ana", "@lastword a\x00b\ud83d")
    assert (await bot.until(mention, "replied"))["text"] == "@lastword ab\ufffd"
    await bot.reply_to(mention)


async def test_reposts_other_accounts_and_unknown_events_are_acknowledged_and_dropped(bot):
    original = bot.world.post("ann", "@lastword hi")
    repost = bot.world.repost("bo", original)
    other = bot.world.account("other_bot")
    for event in (
        shapes.legacy_event(bot.world.bot, tweet_create_events=[shapes.legacy_post(repost)]),
        shapes.activity_event(bot.world.bot, "post.mention.create", shapes.post(repost)),
        shapes.legacy_event(other, tweet_create_events=[shapes.legacy_post(original)]),
        shapes.activity_event(other, "post.mention.create", shapes.post(original)),
        shapes.activity_event(bot.world.bot, "like.create", {}),
        {"replay_job_status": {"job_state": "Complete"}},
    ):
        assert (await bot.sandbox.send(event)).status_code == 200
    assert await bot.items() == []


async def test_the_bots_own_reply_coming_back_is_stored_and_not_answered(bot, either_format):
    reply = await bot.reply_to(await bot.say("ana", "@lastword hello"))
    await bot.sandbox.deliver(reply)
    own = await bot.say("lastword", "a note to @lastword")
    assert len(await bot.items()) == 1
    assert {reply.id, own.id} <= {post.id for post in bot.stored.rows("posts")}


@pytest.mark.parametrize("reply_first", [False, True])
async def test_a_reply_that_the_owner_sent_from_the_x_app_settles_the_mention(bot, either_format, reply_first):
    await bot.post("/api/pause")
    mention = bot.world.post("ana", "@lastword hello")
    by_hand = bot.world.post("lastword", "typed by a person", reply_to=mention)
    for tweet in (by_hand, mention) if reply_first else (mention, by_hand):
        await bot.sandbox.deliver(tweet)
    await bot.post("/api/resume")
    assert await bot.reply_to(mention) is by_hand
    assert not bot.model.calls


async def test_an_edit_before_sending_gets_one_reply_to_the_newest_text(bot, either_format):
    with bot.sandbox.llm.stalled():
        first = await bot.say("ana", "@lastword what is teh time")
        await bot.until(first, "drafting")
        edited = await bot.sandbox.deliver(bot.world.edit(first, "@lastword what is the time"))
    await bot.sandbox.deliver(first)
    assert (await bot.reply_to(first)).parent is edited
    assert bot.model.calls[-1].mention == "@lastword what is the time"
    assert [(item["post_id"], item["text"]) for item in await bot.items()] == [(first.id, edited.text)]


async def test_an_edit_after_the_reply_gets_no_second_one(bot, either_format):
    first = await bot.say("ana", "@lastword hello")
    await bot.reply_to(first)
    await bot.sandbox.deliver(bot.world.edit(first, "@lastword hello!"))
    assert [(item["status"], item["text"]) for item in await bot.items()] == [("replied", "@lastword hello!")]


async def test_a_long_post_reaches_the_model_whole(bot, either_format):
    text = "salt & pepper <3 " * 52 + "https://example.com/a?b=1 so @lastword what now?"
    await bot.reply_to(await bot.say("ana", text))
    assert bot.model.calls[0].mention == text


async def test_the_new_vocabulary_is_read_too(bot):
    mention = bot.world.post("ana", "word " * 70 + "@lastword?")
    event = json.dumps(bot.sandbox.events_for(mention)[0])
    for old, new in (("note_tweet", "note_post"), ("edit_history_tweet_ids", "edit_history_post_ids")):
        event = event.replace(old, new)
    await bot.sandbox.send(event.encode())
    assert (await bot.until(mention, "replied"))["text"] == mention.text
    await bot.reply_to(mention)


async def test_mentions_are_taken_while_x_is_down_and_the_bots_id_unknown(rig):
    rig.x.fail_all("*", OUTAGE)
    await rig.start(X_USER_ID="")
    mention = await rig.say("ana", "@lastword hello")
    await rig.until(mention, reason="retrying")
    rig.x.mend()
    await rig.reply_to(mention)


async def test_the_bots_id_is_looked_up_once(rig):
    for who in ("ana", "bo"):
        await rig.start(X_USER_ID="")
        await rig.reply_to(await rig.say(who, "@lastword hello"))
    assert rig.x.requests["GET /2/users/me"] == 1


@pytest.mark.parametrize("id_is_set", [False, True])
async def test_keys_of_another_account_halt_the_bot(rig, id_is_set):
    await rig.start(X_USER_ID=rig.world.account("someone_else").id if id_is_set else "", X_HANDLE="someone_else")
    mention = rig.world.post("ana", "@someone_else hello")
    event = shapes.activity_event(rig.world.account("someone_else"), "post.mention.create", shapes.post(mention))
    await rig.sandbox.send(event)
    await rig.until(mention, reason="halted")
    assert "belong to @lastword" in (await rig.get("/api/status"))["barriers"][0]["detail"]


async def test_a_long_post_that_the_event_cut_before_the_handle_is_read_whole(bot):
    mention = bot.world.post("ana", "word " * 70 + "@lastword what now?")
    (event,) = bot.sandbox.events_for(mention)
    del event["data"]["payload"]["note_tweet"]
    await bot.sandbox.send(event)
    await bot.reply_to(mention)
    assert bot.model.calls[0].mention == mention.text


async def test_a_malformed_quoted_post_does_not_lose_the_mention(bot):
    mention = bot.world.post("ana", "@lastword this", quote=bot.world.post("bo", "a claim"))
    event = shapes.legacy_post(mention) | {"quoted_status": {"id_str": "1"}}
    await bot.sandbox.send(shapes.legacy_event(bot.world.bot, tweet_create_events=[event]))
    await bot.reply_to(mention)

import asyncio
import json
import signal

import psycopg
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lastword.config.load import BadSettings
from lastword.core.failures import Outage, Refused
from lastword.intake.stream import Backoff
from lastword.replies.timing import Timing
from lastword.sandbox.faults import NO_CREDITS, OUTAGE, UNAUTHORIZED
from lastword.sandbox.server import MENTIONS, STREAM
from lastword.sandbox.x import shapes
from lastword.sandbox.x.stream import TOO_MANY_CONNECTIONS
from lastword.x.stream import MAX_LINE, Disconnected, split_lines
from tests.support.postgres import sql
from tests.support.rig import eventually


@pytest.fixture
def stream(sandbox):
    sandbox.stream.keep_alive = 0.1
    return sandbox.stream


@pytest.fixture
def on(sandbox):
    return {"X_STREAM": "on", "X_BEARER_TOKEN": sandbox.keys.bearer_token}


@pytest.fixture
async def streaming(rig, stream, on):
    """Connected, with no webhook and no poll."""
    await rig.start(**on)
    rig.sandbox.webhook_url = ""
    await eventually(lambda: stream.connections)
    return rig


async def until_link(operator, *, failing, said):
    def arrived():
        health = operator.stored.health("events")
        return bool(health.failing_since) == failing and said in (health.said or "")

    await eventually(arrived)


async def test_with_no_webhook_and_no_poll_a_mention_is_answered_once(streaming, stream):
    mention = await streaming.say("ana", "@lastword one\u2028line")
    await streaming.sandbox.deliver(mention)
    await streaming.reply_to(mention)
    await streaming.sandbox.restrict("block", "bob")
    assert await streaming.outcome(await streaming.say("bob", "@lastword hi")) == "blocked"
    assert {each.source for each in streaming.stored.rows("engagements")} == {"stream"}
    assert (streaming.x.requests[MENTIONS], streaming.sandbox.webhooks.webhook) == (0, None)


async def test_with_the_webhook_and_the_poll_as_well_it_is_still_answered_once(rig, stream, on):
    await rig.start(**on, CATCH_UP_SECONDS="0.1")
    await eventually(lambda: stream.connections)
    mention = await rig.say("ana", "@lastword hello")
    await rig.reply_to(mention)
    await eventually(lambda: rig.stored.poll_cursor().next_id == mention.id)
    await eventually(lambda: rig.stored.units_charged("post_event", post_id=mention.id) == 2)
    assert (len(await rig.items()), len(rig.read_posts())) == (1, 1)


async def test_the_stream_needs_the_bearer_token(rig):
    with pytest.raises(BadSettings, match=r"X_BEARER_TOKEN is missing.*X_STREAM is on"):
        await rig.start(X_STREAM="on")


async def test_bad_lines_are_reported_and_another_accounts_events_are_ignored(streaming, stream):
    (connection,) = stream.connections
    for line, said in [
        (b"\xff{", "not JSON"),
        (b"[" * 100_000, "nested too deeply"),
        (b"x" * (3 * MAX_LINE), "over 1 MiB"),
        (b'{"data": {"event_type": "post.mention.create", "payload": {}}}', "could not be read: "),
        (b'{"errors": [{"title": "operational-disconnect\\u0000\\ud800"}]}', "operational-disconnect"),
    ]:
        stream.send_line(line)
        await until_link(streaming, failing=False, said=said)
    other = streaming.world.account("otherbot")
    for event in shapes.activity_events(other, streaming.world.post("bob", "@otherbot @lastword hi")):
        stream.send_line(json.dumps(event).encode())
    await streaming.reply_to(await streaming.say("ana", "@lastword hello"))
    assert (len(await streaming.items()), stream.connections) == (1, [connection])


async def test_a_silent_or_refused_stream_is_named_and_reopened_and_halts_nothing(streaming, stream):
    stream.connections[0].silent = True
    await until_link(streaming, failing=False, said="sent nothing for 3 seconds")
    for fault, said in [
        (OUTAGE, "HTTP 503"),
        (TOO_MANY_CONNECTIONS, "two at most"),
        (UNAUTHORIZED, "X_BEARER_TOKEN"),
        (NO_CREDITS, "out of credits"),
    ]:
        streaming.x.fail_all(STREAM, fault)
        stream.disconnect()
        await until_link(streaming, failing=True, said=said)
    assert streaming.stored.halts() == []
    streaming.x.mend()
    await until_link(streaming, failing=False, said="out of credits")
    await streaming.reply_to(await streaming.say("ana", "@lastword hello"))


async def test_a_refusal_inside_the_stream_is_named(streaming, stream):
    stream.send_line(b'{"title": "ConnectionException", "connection_issue": "TooManyConnections"}')
    await until_link(streaming, failing=False, said="two at most")


async def test_a_burst_shares_commits_and_is_all_stored_before_the_process_exits(fleet, stream, on):
    server = await fleet.serve(**on)
    await eventually(lambda: stream.connections)
    with psycopg.connect(fleet.database_url) as intake_blocked:
        intake_blocked.execute("SELECT pg_advisory_xact_lock(hashtext('intake'))")
        for number in range(500):
            (event,) = shapes.activity_events(fleet.world.bot, fleet.world.post(f"user{number}", "@lastword hi"))
            stream.send_line(json.dumps(event).encode())
        stream.send_line(b"the end")
        await eventually(lambda: "stream line dropped" in server.log.read_text())
        server.process.terminate()
        await eventually(lambda: not stream.connections)
    assert await server.process.wait() == 0
    mentions = fleet.stored.rows("engagements")
    commits = {mention.received_at for mention in mentions}
    assert len(mentions) == 500 and len(commits) < 10


async def test_turning_the_stream_off_ends_its_fault(streaming, stream):
    streaming.x.fail_all(STREAM, OUTAGE)
    stream.disconnect()
    await until_link(streaming, failing=True, said="HTTP 503")
    await streaming.start()
    await until_link(streaming, failing=False, said="HTTP 503")


async def test_a_lost_subscription_is_reported_until_it_can_be_made_again(streaming):
    webhooks = streaming.sandbox.webhooks
    webhooks.refusals["post.mention.create", "oauth1"] = UNAUTHORIZED
    webhooks.subscriptions.clear()
    await until_link(streaming, failing=True, said="lastword auth login")
    webhooks.refusals.clear()
    await until_link(streaming, failing=False, said="post.mention.create")
    assert len(webhooks.subscriptions) == 8
    await streaming.reply_to(await streaming.say("ana", "@lastword hello"))


async def test_events_wait_while_the_database_is_down(streaming, stream):
    (connection,) = stream.connections
    name = streaming.stored.database_name()
    elsewhere = streaming.database_url.replace(name, "postgres")
    sql(elsewhere, f'ALTER DATABASE "{name}" ALLOW_CONNECTIONS false')
    try:
        disconnect = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s"
        await asyncio.to_thread(sql, elsewhere, disconnect, name)
        mentions = [await streaming.say(who, "@lastword hello") for who in ("ana", "bob")]
        # Two more checks of the subscriptions show that time has passed with the events unstored.
        checks = streaming.x.requests["GET /2/activity/subscriptions"]
        await eventually(lambda: streaming.x.requests["GET /2/activity/subscriptions"] >= checks + 2)
    finally:
        sql(elsewhere, f'ALTER DATABASE "{name}" ALLOW_CONNECTIONS true')
    for mention in mentions:
        await streaming.reply_to(mention)
    assert stream.connections == [connection]


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGSTOP, signal.SIGTERM], ids=lambda ending: ending.name)
async def test_one_process_holds_the_stream_and_another_takes_over(fleet, stream, on, ending):
    first = await fleet.serve(**on)
    await eventually(lambda: stream.connections)
    second = await fleet.serve(**on)
    fleet.sandbox.webhook_url = ""
    await fleet.reply_to(await fleet.say("ana", "@lastword hello"))
    assert "holding the stream" not in second.log.read_text()

    (old,) = stream.connections
    first.process.send_signal(ending)
    try:
        await eventually(lambda: set(stream.connections) - {old})
        await fleet.reply_to(await fleet.say("bob", "@lastword hello"))
    finally:
        first.process.send_signal(signal.SIGCONT)
    await eventually(lambda: old not in stream.connections and len(stream.connections) == 1)


def test_the_waits_follow_the_schedule_that_x_documents():
    backoff = Backoff(Timing())
    network = [backoff.after(Disconnected("")) for _ in range(70)]
    assert (network[:3], network[-1]) == ([0, 0.25, 0.5], 16)
    assert [backoff.after(Outage("")) for _ in range(8)] == [5, 10, 20, 40, 80, 160, 320, 320]
    assert [backoff.after(Refused(429, "")) for _ in range(3)] == [60, 120, 240]


@given(st.lists(st.lists(st.sampled_from([b"a", b"\r", b"\n", b"\xe2\x80\xa8"])).map(b"".join)))
async def test_lines_do_not_depend_on_where_the_chunks_end(chunks):
    async def arriving():
        for chunk in chunks:
            yield chunk

    assert [line async for line in split_lines(arriving())] == b"".join(chunks).split(b"\n")[:-1]

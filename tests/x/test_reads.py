"""What is bought from X, and what happens when X refuses the account or the wording of a query."""

import pytest

from lastword.core.costs import MemoryMeter
from lastword.core.failures import HaltCause, Halted, Outage
from lastword.sandbox.faults import Fault
from lastword.x.auth import OAuth1
from lastword.x.feeds import Feeds
from lastword.x.poster import Poster
from lastword.x.reader import Reader
from lastword.x.transport import Transport, connect
from tests.support.rig import eventually

OLD_NAMES = {"tweet.fields", "referenced_tweets.id", "referenced_tweets.id.author_id"}


@pytest.fixture
async def reader(sandbox):
    keys = sandbox.keys
    async with connect(sandbox.url) as http:
        yield Reader(
            Transport(http, OAuth1(keys.api_key, keys.api_secret, keys.access_token, keys.access_token_secret))
        )


@pytest.mark.parametrize(
    ("trouble", "cause", "words"),
    [
        ({"enrolled": False}, HaltCause.NOT_ENROLLED, "Production"),
        ({"clock_ahead": 3600}, HaltCause.WRONG_CLOCK, "60 minutes behind"),
        ({"clock_ahead": -3600}, HaltCause.WRONG_CLOCK, "60 minutes ahead"),
        ({"api_secret": "another", "clock_ahead": 30}, HaltCause.BAD_CREDENTIAL, "keys"),
    ],
)
async def test_the_real_queries_name_what_is_wrong_with_the_account(sandbox, reader, trouble, cause, words):
    assert list((await reader.try_real_queries(MemoryMeter(), sandbox.world.bot.id)).values()) == [None] * 4
    vars(sandbox.keys).update(trouble)
    failures = (await reader.try_real_queries(MemoryMeter(), sandbox.world.bot.id)).values()
    assert [(failure.cause, words in str(failure)) for failure in failures] == [(cause, True)] * 4


async def test_a_locked_account_halts_only_posting(sandbox, reader):
    sandbox.world.bot.locked = True
    with pytest.raises(Halted, match="temporarily locked") as raised:
        await Poster(reader.transport).post(MemoryMeter(), "Hello.", None, (), deadline=None)
    assert (raised.value.cause, raised.value.scope) == (HaltCause.ACCOUNT_LOCKED, "x oauth1 POST /2/tweets")


@pytest.mark.parametrize(
    ("retired", "automated"),
    [({"affiliation"}, None), ({"user.fields"}, None), (OLD_NAMES, True), ({"affiliation", *OLD_NAMES}, None)],
)
async def test_a_companions_read_goes_on_in_the_vocabulary_that_x_accepts(sandbox, reader, retired, automated):
    sandbox.reads.retired, world = retired, sandbox.world
    world.account("ana").automated = True
    post = world.post("ana", "@lastword " + "long " * 80, reply_to=world.post("bo", "first"))
    for _ in range(2):
        sandbox.x.requests.clear()
        (seen,) = await Feeds(reader, MemoryMeter()).mentions(world.bot.id, 5)
        assert (seen.post.text, seen.post.parent_id) == (post.body, post.parent.id)
        assert (seen.post.author.handle, seen.post.author.automated) == ("ana", automated)
    assert sandbox.x.requests.total() == 1


async def test_an_answer_with_nothing_readable_fails_a_companions_read_but_not_the_poll(sandbox, reader):
    feeds, malformed = Feeds(reader, MemoryMeter()), {"id": "x"}
    sandbox.x.fail_all("*", Fault(200, {"data": [malformed]}))
    for read in (feeds.mentions("1", 5), feeds.by_id(["2"]), feeds.list_members("3")):
        with pytest.raises(Outage, match="documented shape"):
            await read
    assert [page async for page in reader.mentions(MemoryMeter(), "1", "2")] == [[]]

    sandbox.x.fail_all("*", Fault(200, {"data": [malformed, {"id": "4", "text": "Hello.", "author_id": "5"}]}))
    assert [each.post.id for each in await feeds.mentions("1", 5)] == ["4"]


async def test_a_query_that_x_refuses_in_every_vocabulary_fails_and_changes_nothing(sandbox, reader):
    sandbox.reads.retired = {"tweet.fields", "post.fields"}
    assert (await reader.try_real_queries(MemoryMeter(), sandbox.world.bot.id))["mentions"].status == 400
    assert not reader.transport.vocabulary.new_names


@pytest.mark.parametrize("retired", [{"referenced_tweets.id"}, {"affiliation", *OLD_NAMES}])
async def test_mentions_are_polled_and_threads_are_read_when_x_drops_the_old_names(rig, retired):
    rig.sandbox.reads.retired = retired
    await rig.start(CATCH_UP_SECONDS="0.2")
    parent = rig.world.post("bo", "second", reply_to=rig.world.post("cy", "first"))
    await rig.reply_to(rig.world.post("ana", "@lastword third", reply_to=parent))
    assert [turn["text"].split()[-1] for turn in rig.model.calls[0].data["thread"]] == ["first", "second", "third"]


def days_pass(rig, days):
    rig.stored.move_back("authors", "profile_seen_on", days=days)
    rig.stored.move_back("billed_objects", "day", days=days)


async def test_an_author_is_bought_once_in_a_week_and_only_for_a_draft(bot):
    async def answer(who, text):
        return await bot.outcome(await bot.say(who, text, reply_to=own))

    own, reads = await bot.sandbox.deliver(bot.world.post("lastword", "an opinion")), bot.sandbox.reads
    assert (await answer("bo", "stop"), reads.users_read) == ("opted_out", 0)
    for days, bought in ((0, 1), (6, 1), (2, 2)):
        days_pass(bot, days)
        assert (await answer("ana", "you are wrong"), reads.users_read) == ("replied", bought)
    assert (reads.posts_read, bot.stored.units_charged("user_read")) == (0, 2)


@pytest.mark.parametrize(("retired", "outcome"), [(set(), "replied"), ({"affiliation"}, "automated_author")])
async def test_a_label_is_looked_at_again_after_a_week_and_stays_if_x_cannot_show_it(bot, retired, outcome):
    own, account = await bot.sandbox.deliver(bot.world.post("lastword", "an opinion")), bot.world.account("robot")
    account.automated = True
    assert await bot.outcome(await bot.say("robot", "beep", reply_to=own)) == "automated_author"
    account.automated, bot.sandbox.reads.retired = False, retired
    assert await bot.outcome(await bot.say("robot", "beep beep", reply_to=own)) == "automated_author"
    days_pass(bot, 8)
    assert await bot.outcome(await bot.say("robot", "hello", reply_to=own)) == outcome
    assert bot.sandbox.reads.users_read == 2


async def test_a_waiting_author_is_not_bought_but_shows_by_a_handle_that_x_has_given(rig):
    await rig.start(CATCH_UP_SECONDS="0.2", DAILY_BUDGET_USD="0")
    mention = rig.world.post("ana", "@lastword hello")
    rig.world.post("bo", "@lastword what she said", reply_to=mention)
    await eventually(lambda: rig.stored.count("engagements"))
    assert (await rig.until(mention, reason="over_budget"))["author"] == "ana"
    own = await rig.sandbox.deliver(rig.world.post("lastword", "well put", reply_to=rig.world.post("cy", "a thought")))
    assert (await rig.until(await rig.say("cy", "thanks", reply_to=own), reason="with_person"))["author"] == "cy"
    assert rig.sandbox.reads.users_read == 0

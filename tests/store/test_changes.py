import psycopg
import pytest


async def held(rig, *names):
    said = [await rig.say(name, "@lastword hello") for name in names]
    return [(await rig.until(tweet, "held"))["post_id"] for tweet in said]


async def follow(rig, since):
    """Reads one at a time, as docs/write-a-plugin.md describes. Returns the ids and the next `changed_since`."""
    ids = []
    while items := await rig.items(changed_since=since, limit=1):
        ids, since = ids + [item["post_id"] for item in items], items[-1]["changed_at"]
    return ids, since


async def test_a_follower_misses_no_change_even_one_that_commits_late(rig):
    await rig.start(REPLY_MODE="review")
    first, second, third = await held(rig, "ana", "bo", "cy")
    ids, since = await follow(rig, "2020-01-01")
    assert sorted(ids) == [first, second, third]

    with psycopg.connect(rig.database_url) as slow:
        slow.execute("UPDATE engagements SET detail = 'late' WHERE post_id = %s", [third])
        await rig.post("/api/engagements/reject", post_ids=[first])
        assert await follow(rig, since) == ([], since)
    ids, since = await follow(rig, since)
    assert ids == [third, first]

    await rig.post("/api/engagements/review", post_ids=[first])
    assert (await follow(rig, since))[0] == [first]

    page = await rig.get("/api/engagements", changed_since="2020-01-01", limit=2)
    rest = await rig.get("/api/engagements", changed_since="2020-01-01", limit=2, cursor=page["next"])
    assert ([item["post_id"] for item in page["items"] + rest["items"]], rest["next"]) == ([second, third, first], None)


@pytest.mark.parametrize(
    ("typed", "status"), [("2020-01-01T10:00:00.5+01:00", 200), ("2020-01-01%2010:00", 200), ("yesterday", 400)]
)
async def test_the_time_is_read_as_people_put_it_in_a_url(bot, typed, status):
    assert (await bot.api.get(f"/api/engagements?changed_since={typed}")).status_code == status

"""What happens while nobody is watching: the status page, a reminder and a rush."""

import asyncio
from dataclasses import replace
from datetime import timedelta

import pytest

from lastword.core.incidents import incidents_address
from lastword.sandbox.faults import OUTAGE, Fault
from lastword.sandbox.model.server import verdict
from lastword.sandbox.status_page import INCIDENTS
from tests.operator.test_alerts import CONSOLE, THREAT, all_sent
from tests.support.launcher import QUICK
from tests.support.rig import eventually


@pytest.mark.parametrize(
    "inner", ["", "/", "/#past", "/?utm=x", "/incidents/a1", "/history.rss", "/api/v2/", "/api/v2/summary.json"]
)
@pytest.mark.parametrize("page", ["https://status.example.com", "Status.Example.com", "pages.example.com/apiary"])
def test_a_status_page_is_accepted_as_people_paste_it(page, inner):
    assert incidents_address(page + inner) == f"https://{page.lower().removeprefix('https://')}/api/v2/incidents.json"


async def notices_after_a_reading(rig):
    requests = rig.sandbox.status_traffic.requests
    wanted = requests[INCIDENTS] + 2
    await eventually(lambda: requests[INCIDENTS] >= wanted)
    return (await rig.get("/api/notices"))["items"]


async def test_a_notice_follows_its_incident_and_gives_way_to_a_person(rig, channel):
    page = rig.sandbox.status_page
    page.report("Last week", "resolved", "It is fixed.")
    page.report("Site down", "investigating", "We are\r\nlooking.\x00")
    messages = await channel(STATUS_PAGE_URL=f"{rig.sandbox.url}/history", PUBLIC_URL=CONSOLE)
    (first,) = await notices_after_a_reading(rig)
    assert (first["text"], first["serious"]) == ("Site down (investigating). We are looking.", True)
    await all_sent(rig, 1)
    assert (messages[0].endswith(f"{CONSOLE}/notices"), "Site down" in messages[0]) == (True, False)

    await rig.post(f"/api/notices/{first['id']}", text="We know, and we are sorry.", hours=1)
    (edited,) = await notices_after_a_reading(rig)
    assert (edited["text"], edited["ends_at"] > first["ends_at"]) == ("We know, and we are sorry.", True)

    page.report("Site down", "identified", "It is the database. " * 100)
    page.report("Mail is late", "monitoring", "The queue is draining.")
    updated, mail = await notices_after_a_reading(rig)
    assert (updated["id"], updated["text"][:34]) == (first["id"], "Site down (identified). It is the ")

    await rig.post(f"/api/notices/{mail['id']}/end")
    page.report("Mail is late", "monitoring", "It is still draining.")
    page.report("Site down", "resolved", "It is fixed.")
    assert await notices_after_a_reading(rig) == []

    page.report("Site down", "investigating", "It is down again.")
    assert [each["text"] for each in await notices_after_a_reading(rig)] == [
        "Site down (investigating). It is down again."
    ]


async def test_a_page_that_cannot_be_read_changes_no_notice_and_shows_in_the_status(rig):
    rig.sandbox.status_page.report("Site down", "investigating", "We are looking.")
    await rig.start(STATUS_PAGE_URL=rig.sandbox.url)
    (notice,) = await notices_after_a_reading(rig)
    for fault, said in (
        (OUTAGE, "503"),
        (Fault(404, {"incidents": []}), "404"),
        (Fault(200, {"status": {"indicator": "none"}}), "not a list of incidents"),
        (Fault(200, {"incidents": [], "padding": "x" * 5_000_000}), "bytes"),
        (Fault(302, headers={"Location": "/api/v2/incidents.json"}), "302"),
    ):
        rig.sandbox.status_traffic.fail_all(INCIDENTS, fault)

        async def shown(said=said):
            link = (await rig.get("/api/status"))["links"]["status_page"]
            return link["state"] == "failing" and said in link["said"]

        await eventually(shown)
        assert [each["id"] for each in (await rig.get("/api/notices"))["items"]] == [notice["id"]]
    rig.sandbox.status_traffic.mend()
    await notices_after_a_reading(rig)
    assert (await rig.get("/api/status"))["links"]["status_page"]["state"] == "ok"


async def test_an_urgent_hold_that_nobody_has_opened_is_alerted_once_more(rig, channel):
    messages = await channel(PUBLIC_URL=CONSOLE)
    unopened, in_console, in_api = [await rig.say(who, THREAT) for who in ("ana", "bo", "cy")]
    await eventually(lambda: all(each.id in str(messages) for each in (unopened, in_console, in_api)))
    (await rig.api.get(f"/engagements/{in_console.id}")).raise_for_status()
    await rig.get(f"/api/engagements/{in_api.id}")
    before = len(messages)
    rig.stored.age_alerts(minutes=29)
    await asyncio.sleep(3 * QUICK.tick)
    assert len(messages) == before

    for _ in range(2):
        rig.stored.age_alerts(minutes=31)
        await asyncio.sleep(3 * QUICK.tick)
        await all_sent(rig, before + 1)
    assert messages[-1].splitlines()[1:] == [
        "This is a reminder: nobody has looked for 30 min.",
        "A mention from ＠ana is held. This one needs a person.",
        f"{CONSOLE}/engagements/{unopened.id}",
    ]


async def crowd(rig, size, age=timedelta()):
    for _ in range(size):
        await rig.sandbox.deliver(rig.world.post(f"user{len(rig.world.mentions)}", "@lastword marmalade", age=age))


async def counted_again(rig):
    """Waits for a count that began after this call."""

    def last_began():
        return [lease.taken_at for lease in rig.stored.rows("leases", name="counting a rush")]

    for _ in range(2):
        before = last_began()
        await eventually(lambda before=before: last_began() != before)


async def test_a_rush_takes_thirty_new_mentions_and_is_one_alert_even_while_paused(rig, channel):
    messages = await channel(PUBLIC_URL=CONSOLE)
    await rig.post("/api/pause")
    await crowd(rig, 5, age=timedelta(hours=1))
    await crowd(rig, 29)
    await asyncio.sleep(2 * QUICK.rush)
    assert messages == []

    await crowd(rig, 1)
    await all_sent(rig, 1)
    await crowd(rig, 5)
    await counted_again(rig)
    await all_sent(rig, 1)
    assert messages[0].splitlines()[1:] == [
        "There is a rush: 30 mentions in 10 min. By kind: 30 unlabelled.",
        f"Read them: {CONSOLE}/?view=all",
        f"If something is wrong, open a notice: {CONSOLE}/notices",
    ]

    rig.stored.age_mentions(days=1)
    rig.stored.move_back("leases", "due_at", days=1)
    await crowd(rig, 30)
    await all_sent(rig, 2)


async def test_a_busy_account_has_a_rush_only_when_its_complaints_are_unusual(rig, channel):
    messages = await channel(timing=replace(QUICK, rush=0.2))
    now = rig.stored.now()
    banter = [{"author_id": n, "target_id": n, "posted_at": now - n * timedelta(seconds=15)} for n in range(1, 1001)]
    rig.stored.add_mentions(banter, status="skipped", kind="banter")
    await counted_again(rig)
    assert messages == []

    rig.model.improvise = lambda call: verdict("skip") | {"kind": "complaint", "topic": "marmalade"}
    await crowd(rig, 30)
    await all_sent(rig, 1)
    assert ("30 complaint" in messages[0], "marmalade" in messages[0]) == (True, False)

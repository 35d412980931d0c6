import json

import pytest


@pytest.fixture
async def app(rig):
    async def start(**settings):
        await rig.start(**rig.scout_only(**settings))

    async def scout(**request):
        """A whole run's events, with the cooldown of the one before already over."""
        rig.stored.end_scout_cooldown()
        answer = await rig.api.post("/api/scout/run", json={"agenda": "postgres"} | request)
        return [json.loads(line) for line in answer.raise_for_status().text.splitlines()]

    def fill(count, text="postgres question {n}?", who="user{n}"):
        return [rig.world.post(who.format(n=n), text.format(n=n)) for n in range(count)]

    rig.restart, rig.scout, rig.fill = start, scout, fill
    await start()
    yield rig
    assert [endpoint for endpoint in rig.x.requests if not endpoint.startswith("GET")] == []

import pytest


@pytest.fixture
async def app(rig):
    async def start(**settings):
        seed = {"X_REFRESH_TOKEN": rig.sandbox.oauth2.seed()}
        await rig.start(**rig.sandbox.app_settings() | seed | settings)

    async def ask(question, context="one"):
        return [step.text async for step in rig.site.assistant.ask(question, context)][-1]

    rig.restart, rig.ask = start, ask
    rig.tracker = lambda: rig.site.assistant.tracker()
    rig.tool = lambda name, **arguments: rig.site.assistant.tools.call(name, arguments)
    await start()
    return rig

import pytest
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

from lastword.runtime.http_server import bind, listening


@pytest.fixture
async def channel(rig):
    """Starts the bot with alerts on, and gives the messages that arrive."""
    messages = []

    async def receive(request):
        body = await request.json()
        assert body["text"] == body["content"]
        messages.append(body["text"])
        return Response(status_code=204)

    async with listening(Starlette(routes=[Route("/", receive, methods=["POST"])]), bind("127.0.0.1", 0)) as url:

        async def start(**settings):
            await rig.start(ALERT_WEBHOOK_URL=url, **settings)
            return messages

        yield start

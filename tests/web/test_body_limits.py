import asyncio
from contextlib import ExitStack, closing, suppress
from dataclasses import replace

import pytest

from lastword.web.body_limits import MAX_UNFINISHED_BYTES
from lastword.web.webhook import MAX_BODY
from tests.support.launcher import QUICK
from tests.support.rig import eventually


@pytest.fixture
def stalled_upload(rig):
    """Sends all but the last byte of a body. The result is the service's answer, which is empty if it hung up."""

    async def upload(path, size):
        reader, writer = await asyncio.open_connection(rig.api.base_url.host, rig.api.base_url.port)
        connections.enter_context(closing(writer))
        writer.write(f"POST {path} HTTP/1.1\r\nhost: localhost\r\ncontent-length: {size}\r\n\r\n".encode())
        writer.write(b" " * (size - 1))
        with suppress(ConnectionError):
            return await reader.read()
        return b""

    with ExitStack() as connections:
        yield upload


async def test_a_body_that_never_ends_is_refused_and_its_connection_closed(rig, stalled_upload):
    await rig.start(replace(QUICK, upload=0.2))
    uploads = asyncio.gather(*(stalled_upload(path, 100) for path in ("/webhooks/x", "/sign-in")))
    for answer in await asyncio.wait_for(uploads, 20):
        assert answer.startswith(b"HTTP/1.1 408")
        assert b"did not arrive in time" in answer


async def test_stalled_uploads_are_held_to_a_total_size_and_real_deliveries_go_through(rig, stalled_upload):
    await rig.start(replace(QUICK, upload=600))
    room = MAX_UNFINISHED_BYTES // MAX_BODY
    uploads = [asyncio.create_task(stalled_upload("/webhooks/x", MAX_BODY)) for _ in range(3 * room)]
    await eventually(lambda: sum(not upload.done() for upload in uploads) <= room)

    mention = rig.world.post("ana", "@lastword hello")
    large = rig.sandbox.events_for(mention)[0] | {"padding": " " * (MAX_BODY // 2)}
    assert (await rig.sandbox.send(large)).status_code == 200
    await rig.reply_to(mention)
    for upload in uploads:
        upload.cancel()


async def test_a_body_that_is_too_large_gets_a_json_error_whether_or_not_its_length_is_declared(bot):
    too_large = b" " * (MAX_BODY + 1)

    async def in_chunks():
        yield too_large

    for path in "/api/length", "/api/files/voice.md", "/sign-in", "/webhooks/x":
        for content in too_large, in_chunks():
            answer = await bot.api.post(path, content=content)
            assert (answer.status_code, answer.json()["error"]) == (413, "too_large"), path

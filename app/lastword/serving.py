"""One whole Lastword process: database, bot, background work and, given a socket, HTTP."""

import socket
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager

from starlette.routing import BaseRoute

from lastword.background import in_background
from lastword.core.states import Mode
from lastword.listening import listening
from lastword.replies.timing import Timing
from lastword.runtime import open_bot
from lastword.settings import Settings
from lastword.store import state
from lastword.store.opening import open_database
from lastword.web.app import create_app
from lastword.web.context import Site


@asynccontextmanager
async def running(
    settings: Settings,
    sock: socket.socket | None,
    timing: Timing | None = None,
    extra_routes: Sequence[BaseRoute] = (),
) -> AsyncIterator[Site]:
    async with AsyncExitStack() as stack:
        db = await stack.enter_async_context(open_database(settings.database_url, settings.data_dir))
        bot = None
        if settings.reply_mode is not Mode.OFF:
            bot = await stack.enter_async_context(open_bot(settings, db, timing or Timing()))
        await stack.enter_async_context(in_background(settings, db, bot))
        site = Site(settings, db, bot, settings.operator_token or await state.generated_token(db))
        if sock:
            await stack.enter_async_context(listening(create_app(site, extra_routes), sock))
        yield site

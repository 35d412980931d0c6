import asyncio
from contextlib import aclosing

import pytest

from lastword.account.token_store import TokenStore
from lastword.sandbox.faults import Fault
from lastword.sandbox.x.oauth2 import TOKEN
from lastword.store.database import Database
from lastword.x.oauth2 import TokenEndpoint
from lastword.x.transport import connect
from tests.support.rig import eventually


@pytest.fixture
async def new_store(sandbox, database_url):
    """Each store is that of a process which has just started."""
    seed, keys = sandbox.oauth2.seed(), sandbox.keys
    async with aclosing(Database(database_url)) as db, connect(sandbox.x_settings()["X_API_BASE_URL"]) as http:
        yield lambda: TokenStore(db, TokenEndpoint(http, keys.client_id, keys.client_secret), "secret", seed)


async def test_a_rejected_token_is_not_handed_back_while_another_caller_loads_it(sandbox, new_store):
    rejected, store = await new_store().access_token(), new_store()
    _, *renewed = await asyncio.gather(store.access_token(), *(store.access_token(rejected) for _ in range(3)))
    assert set(renewed) == set(sandbox.keys.user_tokens) - {rejected}
    assert (sandbox.x.requests[TOKEN], sandbox.oauth2.spent_presented) == (2, 0)


async def test_a_refresh_is_stored_although_its_caller_gave_up_and_the_process_is_stopping(sandbox, new_store):
    sandbox.x.fail_next(TOKEN, Fault(after=True, delay=0.3))
    async with aclosing(new_store()) as store:
        caller = asyncio.create_task(store.access_token())
        await eventually(lambda: sandbox.x.requests[TOKEN])
        caller.cancel()
    assert await new_store().access_token() in sandbox.keys.user_tokens
    assert (sandbox.x.requests[TOKEN], sandbox.oauth2.spent_presented) == (1, 0)

"""The reference for intake: a bare Starlette route that commits one row."""

import os
import sys
from contextlib import asynccontextmanager

import uvicorn
from psycopg_pool import AsyncConnectionPool
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

pool = AsyncConnectionPool(os.environ["DATABASE_URL"], min_size=10, open=False, kwargs={"autocommit": True})


@asynccontextmanager
async def lifespan(app):
    async with pool:
        async with pool.connection() as connection:
            await connection.execute("CREATE TABLE bare (body bytea)")
        yield


async def commit(request):
    async with pool.connection() as connection:
        await connection.execute("INSERT INTO bare VALUES (%s)", [await request.body()])
    return Response()


if __name__ == "__main__":
    app = Starlette(
        routes=[Route(path, commit, methods=["GET", "POST"]) for path in ("/webhooks/x", "/healthz")], lifespan=lifespan
    )
    uvicorn.run(app, port=int(sys.argv[1].removeprefix("--port=")), log_level="warning")

"""A TCP proxy on loopback in front of the tests' Postgres, which can stop forwarding without closing anything."""

import asyncio
from contextlib import asynccontextmanager, closing, suppress
from dataclasses import dataclass

from psycopg.conninfo import conninfo_to_dict


@dataclass(eq=False)
class Forwarded:
    stalled: bool = False


class Proxy:
    def __init__(self, database_url):
        address = conninfo_to_dict(database_url)
        self._socket_path = f"{address['host']}/.s.PGSQL.{address.get('port', 5432)}"
        self.url = None
        self.connections = []
        self.stalls_new_connections = False
        self._stall_after = None
        self._tasks = set()

    def stall_all(self):
        for connection in self.connections:
            connection.stalled = True

    async def stall_after(self, text):
        """The next statement that holds `text` reaches Postgres, and nothing more passes on its connection."""
        self._stall_after = text.encode(), (stalled := asyncio.Event())
        await asyncio.wait_for(stalled.wait(), 20)

    def accept(self, reader, writer):
        self._tasks.add(task := asyncio.create_task(self._serve(reader, writer)))
        task.add_done_callback(self._tasks.discard)

    async def _serve(self, from_client, to_client):
        self.connections.append(connection := Forwarded(self.stalls_new_connections))
        with suppress(OSError), closing(to_client):
            from_server, to_server = await asyncio.open_unix_connection(self._socket_path)
            with closing(to_server):
                await asyncio.gather(
                    self._forward(connection, from_client, to_server), self._forward(connection, from_server, to_client)
                )
        self.connections.remove(connection)

    async def _forward(self, connection, reader, writer):
        with suppress(OSError):
            while (data := await reader.read(65536)) and not connection.stalled:
                writer.write(data)
                if self._stall_after and self._stall_after[0] in data:
                    connection.stalled = True
                    self._stall_after[1].set()
                    self._stall_after = None
                await writer.drain()
        if connection.stalled:
            # Not even a hang-up is passed on, so Postgres keeps the session and its locks.
            await asyncio.Future()
        writer.close()

    async def aclose(self):
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)


@asynccontextmanager
async def proxy_to(database_url):
    proxy = Proxy(database_url)
    with closing(await asyncio.start_server(proxy.accept, "127.0.0.1", 0)) as server:
        port, address = server.sockets[0].getsockname()[1], conninfo_to_dict(database_url)
        proxy.url = f"postgresql://{address['user']}@127.0.0.1:{port}/{address['dbname']}"
        try:
            yield proxy
        finally:
            await proxy.aclose()

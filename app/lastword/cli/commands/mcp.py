"""`lastword mcp`."""

from lastword.assistant.mcp_server import serve_stdio
from lastword.cli.commands.assistant import assistant_session
from lastword.cli.runner import command


@command
async def mcp() -> None:
    async with assistant_session() as assistant:
        await serve_stdio(assistant.tools)

"""`lastword mcp`."""

from lastword.assistant.mcp_server import serve_stdio
from lastword.cli.commands.assistant import assistant_from_settings
from lastword.cli.runner import command


@command
async def mcp() -> None:
    """Serve the assistant's tools to an MCP client, over stdio."""
    async with assistant_from_settings() as assistant:
        await serve_stdio(assistant.tools)

"""The official MCP and A2A clients, against the running service."""

import json

import httpx
import httpx2
import mcp
import pytest
from a2a import types
from a2a.client import ClientConfig, create_client
from a2a.helpers.proto_helpers import get_stream_response_text, new_text_message
from mcp.client.streamable_http import streamable_http_client

from lastword.sandbox.model.companions import tool_call
from lastword.sandbox.model.server import Raw
from tests.support.processes import LASTWORD, environment, run

TOKEN = {"Authorization": "Bearer assistant-only"}
TOOLS = {
    "bookmarks",
    "mentions",
    "my_timeline",
    "person_recent",
    "list_digest",
    "high_engagement",
    "skipped",
    "topics",
    "gaps",
    "notices",
    "briefing",
}


@pytest.fixture
async def served(rig):
    rig.world.post("ana", "@lastword hello")
    await rig.start(ASSISTANT_TOKEN="assistant-only", REPLY_MODE="off", X_HANDLE="")
    return rig


async def use_tools(client):
    assert {tool.name for tool in (await client.list_tools()).tools} == TOOLS
    found = await client.call_tool("mentions", {"limit": 1})
    assert found.structured_content["mentions"][0]["text"] == "@lastword hello"
    failed = await client.call_tool("bookmarks", {})
    assert (failed.is_error, json.loads(failed.content[0].text)["kind"]) == (True, "needs_reauth")


async def test_mcp_over_http_under_a_public_host_name(served):
    await served.start(ASSISTANT_TOKEN="assistant-only", PUBLIC_URL="https://bot.example")
    async with (
        httpx2.AsyncClient(headers=TOKEN | {"Host": "bot.example"}, trust_env=False, timeout=60) as http,
        mcp.Client(streamable_http_client(f"{served.url}/mcp", http_client=http)) as client,
    ):
        await use_tools(client)
    assert (await served.api.post("/mcp", json={}, headers={"Host": "other.example"})).status_code == 421


async def test_mcp_over_stdio(served, tmp_path):
    env = environment(tmp_path, served.settings(X_HANDLE="", LLM_MODEL=""))
    async with mcp.Client(mcp.StdioServerParameters(command=LASTWORD, args=["mcp"], env=env, cwd=tmp_path)) as client:
        await use_tools(client)


async def test_a2a_streams_and_keeps_a_conversation(served):
    async with httpx.AsyncClient(headers=TOKEN, trust_env=False, timeout=60) as http:
        client = await create_client(served.url, ClientConfig(httpx_client=http, streaming=True))
        for question in ("any mentions?", "and my mentions now?"):
            message = new_text_message(question, context_id="chat", role=types.Role.ROLE_USER)
            events = [event async for event in client.send_message(types.SendMessageRequest(message=message))]
            said = list(map(get_stream_response_text, events))
            assert (said[1], said[2][:21]) == ("Reading mentions.", "@ana: @lastword hello")
            assert events[-1].status_update.status.state == types.TaskState.TASK_STATE_COMPLETED
    assert "any mentions?" in served.model.calls[-1].prompt


@pytest.mark.parametrize(
    ("question", "state", "words"), [("what's new?", "completed", "@ana"), (" ", "failed", "question")]
)
async def test_a_bare_0_3_message_send(served, question, state, words):
    message = {"role": "user", "messageId": "1", "kind": "message", "parts": [{"kind": "text", "text": question}]}
    request = {"jsonrpc": "2.0", "id": 1, "method": "message/send", "params": {"message": message}}
    task = (await served.api.post("/a2a", json=request, headers=TOKEN)).json()["result"]
    assert (task["status"]["state"], words in json.dumps(task)) == (state, True)


async def test_the_assistants_token_opens_nothing_else(served):
    for method, path in (
        ("GET", "/api/engagements"),
        ("GET", "/metrics"),
        ("POST", "/api/pause"),
        ("POST", "/api/assistant/ask"),
    ):
        assert (await served.api.request(method, path, headers=TOKEN)).status_code == 401
    assert (await served.api.post("/sign-in", data={"token": "assistant-only"})).status_code == 401


async def test_the_commands_need_only_what_they_use(sandbox, database_url, tmp_path):
    sandbox.world.post("ann", "worth \x1b[2J reading")
    reading = {"DATABASE_URL": database_url, "X_API_BASE_URL": sandbox.url, "X_BEARER_TOKEN": sandbox.keys.bearer_token}

    async def lastword(*arguments, **more):
        return await run(*arguments, folder=tmp_path, settings=reading | more)

    assert (await lastword("track", "https://x.com/Ann")).out == "Tracking: @ann\n"
    assert "@ann: worth \\x1b[2J reading" in (await lastword("briefing")).out
    assert (
        "reading https://x.com/ann/" in (await lastword("ask", "what has @ann said?", **sandbox.model_settings())).out
    )
    sandbox.model.says(Raw(tool_calls=[tool_call("gaps")]), Raw("See [the results](/results)。"))
    answer = await lastword("ask", "any gaps?", PUBLIC_URL="https://bot.example", **sandbox.model_settings())
    assert answer.out == "See the results (https://bot.example/results)。\n"
    assert "what has @ann said?" not in sandbox.model.calls[-1].prompt
    assert "no public list" in (await lastword("track", "--list", "https://x.com/i/lists/5")).err
    assert (await lastword("untrack", "@ann")).out == "No longer tracking @ann\n"

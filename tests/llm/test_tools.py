"""Tool calls at providers with needs of their own, in the shapes that their docs give."""

from contextlib import aclosing, asynccontextmanager

from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

from lastword.config.load import build_settings
from lastword.llm.client import Model
from lastword.runtime.http_server import bind, listening, url_of
from lastword.sandbox.faults import Fault
from lastword.sandbox.model.companions import tool_call
from lastword.sandbox.server import CHAT
from lastword.setup.model_checks import examine_tools


@asynccontextmanager
async def provider(answers):
    """Yields its address and the requests that it has had. `answers` lists the statuses and bodies for each path."""
    asked, sock = [], bind("127.0.0.1", 0)

    async def serve(request):
        asked.append(await request.json())
        status, body = answers[request.path_params["path"]].pop(0)
        return JSONResponse(body, status)

    url = url_of(sock)
    async with listening(Starlette(routes=[Route("/{path:path}", serve, methods=["POST"])]), sock, grace=1):
        yield url, asked


async def test_the_assistant_moves_to_responses_when_the_provider_says_so(rig):
    refusal = "Function tools with reasoning_effort are not supported for m in /v1/chat/completions. Use /v1/responses."
    thinking = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}
    call = {"type": "function_call", "id": "fc_1", "call_id": "call_1", "name": "skipped", "arguments": "{}"}
    answer = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "None."}]}
    done = {"status": "completed", "error": None, "usage": {"input_tokens": 70, "output_tokens": 9}}
    answers = {
        "chat/completions": [(400, {"error": {"message": refusal, "param": "reasoning_effort", "code": None}})],
        "responses": [(200, done | {"output": output}) for output in ([thinking, call], [answer])],
    }
    async with provider(answers) as (url, asked):
        await rig.start(LLM_BASE_URL=url)
        assert [step.text async for step in rig.site.assistant.ask("Any skips?", "one")][-1] == "None."
    *sent_back, result = asked[-1]["input"][2:]
    assert (sent_back, result["type"], result["call_id"]) == ([thinking, call], "function_call_output", "call_1")
    assert set(asked[-1]) == {"model", "input", "tools", "max_output_tokens", "store", "include"}
    assert (asked[-1]["tools"][0]["name"], asked[-1]["store"]) == ("bookmarks", False)
    assert rig.stored.units_charged("model_input") == 140


async def test_doctor_tries_a_tool_and_sends_the_models_reasoning_back(sandbox):
    details = [{"type": "reasoning.encrypted", "data": "sealed", "id": None, "format": "google-gemini-v1"}]
    message = {"tool_calls": [tool_call("mentions")], "reasoning_details": details}
    sandbox.llm.fail_next(CHAT, Fault(200, {"choices": [{"message": message, "finish_reason": "tool_calls"}]}))
    async with aclosing(Model(build_settings(sandbox.model_settings()).model)) as model:
        assert (await examine_tools(model)).status == "ok"
        assert sandbox.model.calls[-1].body["messages"][1] == {"role": "assistant", **message}
        for answer in (Fault(400, {"error": {"message": "m does not support tools"}}), "Hello."):
            sandbox.model.says(answer)
            assert (await examine_tools(model)).status == "warn"

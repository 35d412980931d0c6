"""The assistant as an A2A agent, for protocol 1.0 and 0.3."""

import asyncio
from importlib.metadata import version
from typing import Any

from a2a import types
from a2a.helpers.proto_helpers import new_task_from_user_message, new_text_part
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.context import ServerCallContext
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.request_handlers.response_helpers import agent_card_to_dict
from a2a.server.routes import create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from starlette.routing import Router
from starlette.types import ASGIApp

from lastword.assistant.conversations import MEMORY_SECONDS
from lastword.assistant.failures import ToolFailure
from lastword.assistant.service import Assistant
from lastword.assistant.tools import Tools

_MAX_TASKS = 200


def _card(tools: Tools, url: str) -> types.AgentCard:
    bearer = types.SecurityScheme(http_auth_security_scheme=types.HTTPAuthSecurityScheme(scheme="bearer"))
    return types.AgentCard(
        name="Lastword",
        description="Answers questions about one X account. It only reads.",
        version=version("lastword"),
        supported_interfaces=[
            types.AgentInterface(url=url, protocol_binding="JSONRPC", protocol_version=each) for each in ("1.0", "0.3")
        ],
        capabilities=types.AgentCapabilities(streaming=True),
        security_schemes={"bearer": bearer},
        security_requirements=[types.SecurityRequirement(schemes={"bearer": types.StringList()})],
        default_input_modes=["text/plain"],
        default_output_modes=["text/plain"],
        skills=[
            types.AgentSkill(id=name, name=name, description=tool.description, tags=["x"])
            for name, tool in tools.table.items()
        ],
    )


def card_json(tools: Tools, url: str) -> dict[str, Any]:
    return agent_card_to_dict(_card(tools, url))


class _RecentTasks(InMemoryTaskStore):
    """Keeps a limited number of tasks for a limited time, since an answer may quote bookmarks."""

    def __init__(self) -> None:
        super().__init__()
        self._expiries: dict[str, asyncio.Task[None]] = {}

    async def save(self, task: types.Task, context: ServerCallContext) -> None:
        await super().save(task, context)
        if task.id not in self._expiries:
            self._expiries[task.id] = asyncio.create_task(self._expire(task.id, context))
        if len(self._expiries) > _MAX_TASKS:
            next(iter(self._expiries.values())).cancel()

    async def _expire(self, task_id: str, context: ServerCallContext) -> None:
        try:
            await asyncio.sleep(MEMORY_SECONDS)
        finally:
            del self._expiries[task_id]
            await self.delete(task_id, context)


class _Executor(AgentExecutor):
    def __init__(self, assistant: Assistant) -> None:
        self._assistant = assistant

    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        if context.current_task is None and context.message:
            await event_queue.enqueue_event(new_task_from_user_message(context.message))
        task = TaskUpdater(event_queue, context.task_id or "", context.context_id or "")
        try:
            async for step in self._assistant.ask(context.get_user_input(), f"a2a {context.context_id}"):
                if step.final:
                    await task.add_artifact([new_text_part(step.text)], name="answer", last_chunk=True)
                else:
                    await task.start_work(task.new_agent_message([new_text_part(step.text)]))
        except ToolFailure as failure:
            await task.failed(task.new_agent_message([new_text_part(str(failure))], {"kind": failure.code}))
        else:
            await task.complete()

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        await TaskUpdater(event_queue, context.task_id or "", context.context_id or "").cancel()


def http_app(assistant: Assistant, path: str) -> ASGIApp:
    handler = DefaultRequestHandler(_Executor(assistant), _RecentTasks(), _card(assistant.tools, path))
    return Router(create_jsonrpc_routes(handler, path, enable_v0_3_compat=True))

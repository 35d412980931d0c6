"""The assistant as an A2A agent, for protocol 1.0 and 0.3."""

from importlib.metadata import version
from typing import Any

from a2a import types
from a2a.helpers.proto_helpers import (
    new_task,
    new_task_from_user_message,
    new_text_artifact,
    new_text_message,
    new_text_part,
)
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.context import ServerCallContext
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.request_handlers.response_helpers import agent_card_to_dict
from a2a.server.routes import create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import TaskState
from starlette.routing import Router
from starlette.types import ASGIApp

from lastword.assistant.failures import ToolFailure
from lastword.assistant.service import Assistant
from lastword.assistant.store.conversations import Exchange, State
from lastword.assistant.tools import Tools

_PREFIX = "a2a "
"""It goes in front of a context id, to keep A2A's conversations apart from the console's."""
_TASK_STATES = {
    State.WAITING: TaskState.TASK_STATE_WORKING,
    State.ANSWERED: TaskState.TASK_STATE_COMPLETED,
    State.BRIEFED: TaskState.TASK_STATE_COMPLETED,
    State.FAILED: TaskState.TASK_STATE_FAILED,
    State.INTERRUPTED: TaskState.TASK_STATE_CANCELED,
    State.ERASED: TaskState.TASK_STATE_FAILED,
}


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


class _Tasks(InMemoryTaskStore):
    """Only a running task is in memory. Any other is read from its exchange, which is shared and can be erased."""

    def __init__(self, assistant: Assistant) -> None:
        super().__init__()
        self._assistant = assistant

    async def save(self, task: types.Task, context: ServerCallContext) -> None:
        await super().save(task, context)
        if task.status.state not in (TaskState.TASK_STATE_SUBMITTED, TaskState.TASK_STATE_WORKING):
            await self.delete(task.id, context)

    async def get(self, task_id: str, context: ServerCallContext) -> types.Task | None:
        if running := await super().get(task_id, context):
            return running
        exchanges = await self._assistant.conversations.tasks(task_id)
        return self._task(exchanges[-1]) if exchanges else None

    async def list(self, params: types.ListTasksRequest, context: ServerCallContext) -> types.ListTasksResponse:
        latest = InMemoryTaskStore()
        for exchange in await self._assistant.conversations.tasks():
            await latest.save(self._task(exchange), context)
        return await latest.list(params, context)

    def _task(self, exchange: Exchange) -> types.Task:
        task = new_task(
            exchange.task_id or "", exchange.conversation.removeprefix(_PREFIX), _TASK_STATES[exchange.state]
        )
        task.history.append(new_text_message(exchange.question, role=types.Role.ROLE_USER))
        text = self._assistant.as_plain_text(exchange.answer, exchange.state)
        if task.status.state == TaskState.TASK_STATE_COMPLETED:
            task.artifacts.append(new_text_artifact("answer", text, artifact_id="answer"))
        else:
            task.status.message.CopyFrom(new_text_message(text))
        return task


class _Executor(AgentExecutor):
    def __init__(self, assistant: Assistant) -> None:
        self._assistant = assistant

    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        if context.current_task is None and context.message:
            await event_queue.enqueue_event(new_task_from_user_message(context.message))
        task = TaskUpdater(event_queue, context.task_id or "", context.context_id or "")
        updates = self._assistant.ask(context.get_user_input(), _PREFIX + task.context_id, task_id=task.task_id)
        try:
            async for update in updates:
                parts = [new_text_part(self._assistant.as_plain_text(update.text, update.state))]
                if update.state is State.WAITING:
                    await task.start_work(task.new_agent_message(parts))
                else:
                    await task.add_artifact(parts, artifact_id="answer", name="answer", last_chunk=True)
        except ToolFailure as failure:
            await task.failed(task.new_agent_message([new_text_part(str(failure))], {"kind": failure.code}))
        else:
            await task.complete()

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        await TaskUpdater(event_queue, context.task_id or "", context.context_id or "").cancel()


def http_app(assistant: Assistant, path: str) -> ASGIApp:
    handler = DefaultRequestHandler(_Executor(assistant), _Tasks(assistant), _card(assistant.tools, path))
    return Router(create_jsonrpc_routes(handler, path, enable_v0_3_compat=True))

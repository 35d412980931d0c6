"""Calls the plugins' hooks, each with a time limit. Whatever a plugin does, it can only make the bot more careful."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import pluggy
import structlog

from lastword.core import outcomes
from lastword.core.posts import Post, storable
from lastword.core.states import Reason
from lastword.plugins.hooks import Event, Hold, Mention, Skip
from lastword.plugins.isolation import call_in_isolation

log = structlog.get_logger()

TIME_LIMIT = 5
"""The seconds allowed for each call of a hook."""
_MAX_REASON_CHARS = 500
_MAX_CONTEXT_CHARS = 4000


class PluginFailed(Exception):
    """A hook raised, took too long or returned the wrong kind of thing. The message names the plugin."""


@dataclass(frozen=True, slots=True)
class Plugin:
    name: str
    source: str
    hooks: Mapping[str, Sequence[pluggy.HookImpl]]


@dataclass(frozen=True, slots=True)
class Plugins:
    loaded: Sequence[Plugin] = ()
    time_limit: float = TIME_LIMIT
    account: str | None = None
    """The handle of the account that calls them."""

    def implementations(self, hook: str) -> Iterator[pluggy.HookImpl]:
        return (each for plugin in self.loaded for each in plugin.hooks.get(hook, ()))

    async def admit(self, post: Post) -> outcomes.Ruling | None:
        """Returns the verdict of the first plugin that has one."""
        for each in self.implementations("admit"):
            try:
                verdict = await self._call(each, (Skip, Hold), mention=self._mention(post))
            except PluginFailed as failure:
                return outcomes.Hold(Reason.PLUGIN_HELD, str(failure))
            if isinstance(verdict, Skip):
                return outcomes.Skip(Reason.PLUGIN_SKIPPED, _said_by(each, verdict.reason))
            if isinstance(verdict, Hold):
                return outcomes.Hold(Reason.PLUGIN_HELD, _said_by(each, verdict.reason))
        return None

    async def context(self, post: Post) -> list[str]:
        notes = []
        for each in self.implementations("context"):
            with suppress(PluginFailed):
                if note := await self._call(each, (str,), mention=self._mention(post)):
                    notes.append(storable(note[:_MAX_CONTEXT_CHARS]))
        return notes

    async def check_draft(self, draft: str, post: Post) -> list[str]:
        """Returns every objection. It raises `PluginFailed`, since a check that did not run is not a pass."""
        objections = []
        for each in self.implementations("check_draft"):
            if objection := await self._call(each, (str,), draft=draft, mention=self._mention(post)):
                objections.append(_said_by(each, objection))
        return objections

    async def on_event(self, event: Event) -> None:
        for each in self.implementations("on_event"):
            with suppress(PluginFailed):
                await self._call(each, (object,), event=event)

    def _mention(self, post: Post) -> Mention:
        return Mention(post.first_id, post.text or "", post.author.handle or post.author.id, self.account)

    async def _call(self, hook: pluggy.HookImpl, may_return: tuple[type, ...], **arguments: object) -> Any:
        """pluggy's own call would neither await a hook nor say which plugin failed. A failure is logged here."""
        optional = {name: arguments[name] for name in hook.kwargnames if name in arguments}
        function = partial(hook.function, *(arguments[name] for name in hook.argnames), **optional)
        subject = f"The {hook.function.__name__} hook of the plugin {hook.plugin_name}"
        try:
            async with asyncio.timeout(self.time_limit) as limit:
                result = await call_in_isolation(function)
        except (Exception, SystemExit) as error:
            log.exception("plugin failed", plugin=hook.plugin_name, hook=hook.function.__name__)
            if limit.expired():
                raise PluginFailed(f"{subject} did not answer in {self.time_limit:g} seconds.") from None
            # The error's own words could hold a secret, so only its kind is shown.
            raise PluginFailed(f"{subject} raised {type(error).__name__}; the log has its stack.") from None
        if result is not None and not isinstance(result, may_return):
            log.error("plugin returned the wrong type", plugin=hook.plugin_name, hook=hook.function.__name__)
            expected = ", ".join(kind.__name__ for kind in may_return)
            raise PluginFailed(f"{subject} returned {type(result).__name__}, and it must return {expected} or None.")
        return result


NO_PLUGINS = Plugins()


def _said_by(hook: pluggy.HookImpl, words: object) -> str:
    return f"{hook.plugin_name}: {storable(str(words)[:_MAX_REASON_CHARS])}"

"""The three parts of a context source: how it is loaded, the sentence that explains it to the model, and its JSON."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from datetime import UTC, tzinfo
from typing import Self

from lastword.config.settings import Settings
from lastword.core.costs import MemoryMeter, Meter
from lastword.knowledge.facts import Facts
from lastword.plugins.calling import NO_PLUGINS, TIME_LIMIT, Plugins
from lastword.plugins.loading import load_plugins
from lastword.writing.brief import Brief


@dataclass(frozen=True, slots=True)
class Resources:
    """What the sources can load from."""

    facts: Facts | None = None
    plugins: Plugins = NO_PLUGINS
    zone: tzinfo = UTC
    meter: Meter = field(default_factory=MemoryMeter)
    """What a paid request runs through. `Drafter.draft` sets it for each draft."""

    @classmethod
    def load(cls, settings: Settings, facts: Facts, plugin_seconds: float = TIME_LIMIT) -> Self:
        return cls(facts, replace(load_plugins(settings.plugins, settings.x_handle), time_limit=plugin_seconds))


@dataclass(frozen=True, slots=True)
class Source:
    name: str
    """Its field in the request."""
    explanation: str | None
    """What the field is and what may be done with it, unless it is explained elsewhere. Tone belongs in voice.md."""
    to_json: Callable[[Brief], object]
    """None leaves the field out."""
    load: Callable[[Brief, Resources], Awaitable[object]] | None = None
    """Fetches anything that the brief does not hold yet. Its result is kept in `Brief.loaded`."""
    for_checker: bool = True

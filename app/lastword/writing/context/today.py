"""The date and time where the owner is."""

from datetime import datetime

from lastword.core.formatting import Json
from lastword.writing.brief import Brief
from lastword.writing.context.source import Resources, Source


async def _owners_time(brief: Brief, resources: Resources) -> datetime:
    return brief.now.astimezone(resources.zone)


def describe(now: datetime) -> Json:
    """A standalone post and its check are given these fields too."""
    return {"today": f"{now:%A %Y-%m-%d}", "time": f"{now:%H:%M} {now.tzinfo}"}


def _source(name: str, explanation: str) -> Source:
    return Source(name, explanation, lambda brief: describe(brief.loaded.get(name, brief.now))[name], load=_owners_time)


DATE = _source("today", "the date where your owner is.")
TIME = _source("time", "your owner's time of day, and their time zone. The author may be in another.")

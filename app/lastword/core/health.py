"""The links that a mention passes through on its way to a reply."""

from enum import StrEnum


class Link(StrEnum):
    EVENTS = "events"
    """The webhook and the stream."""
    POLL = "poll"
    READS = "reads"
    """Every other read from X: lookups, and our own timeline."""
    POSTING = "posting"
    MODEL = "model"
    DATABASE = "database"
    WORKER = "worker"

"""The components that a mention passes through on its way to a reply."""

from datetime import timedelta
from enum import StrEnum


class Component(StrEnum):
    EVENTS = "events"
    """The webhook and the stream."""
    POLL = "poll"
    READS = "reads"
    """Lookups of posts and people."""
    TIMELINE = "timeline"
    """Reads of our own timeline, which come before a late or repeated send."""
    POSTING = "posting"
    DELETING = "deleting"
    MODEL = "model"
    CHECKER = "checker"
    """The checker's calls, which may go to another model than the writer's."""
    RANKING = "ranking"
    EMBEDDINGS = "embeddings"
    """Search by meaning. No mention waits for it."""
    FILES = "files"
    """The prompts and the facts folder, which are loaded again after an edit."""
    SITES = "sites"
    """The help sites that FACTS_URLS names."""
    STATUS_PAGE = "status_page"
    DATABASE = "database"
    WORKER = "worker"
    ALERTS = "alerts"


USED_ON_DEMAND = (
    Component.READS,
    Component.TIMELINE,
    Component.POSTING,
    Component.DELETING,
    Component.MODEL,
    Component.CHECKER,
    Component.RANKING,
    Component.EMBEDDINGS,
)
"""These are called only when there is work for them, so their last failure may be long over."""
FRESH_FOR = timedelta(minutes=2)
"""A failure older than this is holding nothing up, because waiting work is retried more often."""

"""What the writer is shown: one JSON object, with a field from each source in `SOURCES`.

Other people's words travel only inside JSON strings, where they cannot pose as our instructions.
"""

from dataclasses import replace

from lastword.core.formatting import Json
from lastword.writing.brief import Brief
from lastword.writing.context import (
    attachments,
    earlier_exchanges,
    lessons,
    look_up,
    notices,
    passages,
    plugin_notes,
    recent_replies,
    recent_topics,
    refused_duplicate,
    thread,
    today,
    unanswered_posts,
    unseen_posts,
)
from lastword.writing.context.source import Resources

SOURCES = [
    # What is the same for every mention comes first, so that providers can cache it.
    notices.SOURCE,
    lessons.SOURCE,
    today.DATE,
    today.TIME,
    recent_topics.SOURCE,
    recent_replies.SOURCE,
    look_up.QUERY,
    passages.SOURCE,
    # This follows the passages, because a search waits until the documents have been read.
    look_up.SAMPLES,
    earlier_exchanges.SOURCE,
    unanswered_posts.SOURCE,
    unseen_posts.SOURCE,
    plugin_notes.SOURCE,
    refused_duplicate.SOURCE,
    thread.SOURCE,
    attachments.SOURCE,
]

# This is not in a prompt file, because an operator's own copy of the prompts may be older than the request's format.
REQUEST_FORMAT = "# More that a request may hold\n\n" + "\n".join(
    f"- `{source.name}`: {source.explanation}" for source in SOURCES if source.explanation
)


async def load(brief: Brief, resources: Resources) -> Brief:
    loaded = {source.name: await source.load(brief, resources) for source in SOURCES if source.load}
    return replace(brief, loaded=loaded)


def to_json(brief: Brief, *, for_checker: bool = False) -> Json:
    fields = {source.name: source.to_json(brief) for source in SOURCES if source.for_checker or not for_checker}
    return {name: value for name, value in fields.items() if value is not None}

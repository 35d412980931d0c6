"""The owner's open notices. Their end times are left out, so that no model presents one as the time of a fix.

The instructions are not in a prompt file, because an operator's own prompts may be older than notices. They are sent
only while a notice is open.
"""

from collections.abc import Sequence
from typing import Literal

from lastword.core.formatting import Json
from lastword.core.notices import Notice
from lastword.writing.context.source import Source

_FOR_WRITER = """\
# Notices

`notices` are what your owner says is true right now. They outrank your facts and `owner_passages`: where a notice \
may explain what a post describes, give the notice and not the usual advice. Say only what it says. Add no cause, time \
or promise of your own, and do not offer to follow up. Leave it out of a reply that it has no bearing on. In your \
answer, set `notice` to the id of the notice that your text passes on, or to null."""

_SERIOUS_FOR_WRITER = """\
A serious notice is open. Whatever your voice, examples and lessons say, make no joke to anyone, on any subject: no \
wit, irony or teasing, even if they joke first. Be plain, brief and kind. Skip a post that only a joke could answer."""

_FOR_COMPOSER = """\
# Notices

`notices` are what your owner says is true right now, and they outrank your facts. Do not contradict one. Mention one \
only if the topic calls for it, and then add no cause, time or promise of your own."""

_SERIOUS_FOR_COMPOSER = """\
A serious notice is open. Whatever is said above, make no joke. Write a plain post, or skip a topic that needs one."""

_FOR_CHECKER = """\
# Notices

`notices` are what the owner says is true right now. They count as facts, and outrank `facts` and `owner_passages`. \
Hold a draft that contradicts a notice, blames something else for what a notice explains, or adds a cause, a time or a \
promise that the notice does not give."""

_SERIOUS_FOR_CHECKER = """\
A serious notice is open. Whatever is said above about what passes, hold any draft with a joke, irony or teasing in \
it, on any subject and to anyone."""


def instructions(reader: Literal["writer", "composer", "checker"], notices: Sequence[Notice]) -> list[str]:
    any_notice, serious = {
        "writer": (_FOR_WRITER, _SERIOUS_FOR_WRITER),
        "composer": (_FOR_COMPOSER, _SERIOUS_FOR_COMPOSER),
        "checker": (_FOR_CHECKER, _SERIOUS_FOR_CHECKER),
    }[reader]
    if any(notice.serious for notice in notices):
        return [any_notice, serious]
    return [any_notice] if notices else []


def limit_reached(notice_id: int) -> str:
    return (
        f"Notice {notice_id} has reached its limit of replies, so do not pass it on. It is still true. Answer whatever "
        f"else the post asks. If it asks nothing else, skip it and set `notice` to {notice_id}."
    )


def describe(notices: Sequence[Notice]) -> list[Json] | None:
    return [{"id": notice.id, "text": notice.text, "serious": notice.serious} for notice in notices] or None


SOURCE = Source("notices", None, lambda brief: describe(brief.notices))

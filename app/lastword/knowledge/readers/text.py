"""Reads plain text and reStructuredText, in which only the headings are marked."""

import io
import re
from collections.abc import Iterator
from itertools import chain, pairwise

from lastword.knowledge.readers.front_matter import read_with_front_matter
from lastword.knowledge.readers.sections import (
    RAISED,
    Contents,
    Heading,
    Unreadable,
    check_length,
    decode,
    split_at_headings,
)

_MAX_LINES = 200_000
_MARKED_HEADING = re.compile(r"(#{1,6})(?:\s+|(?=[^\x00-\x7f]))(.*)")
_RULE = re.compile(r"""([-=~^"'+*#_])\1{2,}\s*""")
_RST_COMMENT_OR_TARGET = re.compile(
    r"^( *)\.\.(?: (?:(?![\w:-]+::|\[)|(?:todo|toctree|meta|only)::(?! *html)).*)?\n(?:\n*\1[ \t].*\n)*", re.MULTILINE
)
_RST_SUBSTITUTION = re.compile(r"^\.\. (\|[^|\n]+\|) replace:: (.+)$", re.MULTILINE)
_RST_RAISED = re.compile(r"(?:\\ )?:sup(?:erscript)?:`([^`]*)`")
_RST_LINK = re.compile(r"(?::\w+:)?`([^`<]+) <[^`>]+>`_*")


def read(content: bytes) -> Contents:
    return read_with_front_matter(content, _parts)


def read_rst(content: bytes) -> Contents:
    """Docutils is not used, since it drops the text of every directive that only Sphinx knows."""
    source = decode(content) + "\n"
    values = dict(_RST_SUBSTITUTION.findall(source))
    check_length(source.count("|") // 2 * max(map(len, values.values()), default=0))
    shown = re.sub(r"\|\w[^|\n]*\|", lambda name: values.get(name[0], name[0]), _RST_COMMENT_OR_TARGET.sub("", source))
    shown = _RST_LINK.sub(r"\1", _RST_RAISED.sub(lambda role: role[1].translate(RAISED), shown))
    return Contents(split_at_headings("", _parts(shown)))


def _parts(text: str) -> Iterator[Heading | str]:
    """Each kind of underline takes the next level when it first appears."""
    if text.count("\n") > _MAX_LINES:
        raise Unreadable(f"It has over {_MAX_LINES:,} lines, which is the limit. Split it.")
    levels, starts_paragraph = dict[str, int](), True
    for line, following in pairwise(chain(io.StringIO(text), [""])):
        is_blank = bool(not line.strip() or _RULE.fullmatch(line))
        if marked := _MARKED_HEADING.match(line):
            yield Heading(len(marked[1]), marked[2].strip())
        elif starts_paragraph and not is_blank and len(line) < 100 and _RULE.fullmatch(following):
            yield Heading(levels.setdefault(following[0], len(levels) + 1), line.strip())
        elif not is_blank:
            yield line
        starts_paragraph = is_blank

"""Reads the YAML, TOML or JSON at the top of a Markdown or text file."""

import json
import re
import tomllib
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import yaml

from lastword.knowledge.readers.fields import field_name, first_day, last_day, public_url, unpublished_mark
from lastword.knowledge.readers.sections import Contents, Heading, Unpublished, Unreadable, decode, split_at_headings

_BLOCK = re.compile(
    r"\s*+(?:(?><!--.*?-->|\{/\*.*?\*/\})\s*+)*+"
    r"(?P<fence>---|\+\+\+)[ \t]*\n(?P<fields>.*?)^(?:(?P=fence)|\.\.\.)[ \t]*$",
    re.DOTALL | re.MULTILINE,
)
_OPENS_WITH_A_FIELD = re.compile(r"(?:\s*#.*\n)*+\s*[\w-]+ *[:=]")


def read_with_front_matter(content: bytes, parts_of: Callable[[str], Iterable[Heading | str]]) -> Contents:
    """`parts_of` reads what follows the front matter. Raises if the file is unpublished, or too broken to tell."""
    parsed, body = _split(decode(content))
    fields = {field_name(name): value for name, value in parsed.items() if not isinstance(value, dict | list)}
    if mark := unpublished_mark(fields):
        raise Unpublished(f"It is not published: its front matter says {mark}.")
    sections = split_at_headings(str(fields.get("title", "")), parts_of(body))
    return Contents(sections, public_url(fields), last_day(fields), first_day(fields))


def _split(text: str) -> tuple[dict[Any, Any], str]:
    if text.startswith("{"):
        with suppress(ValueError):
            fields, end = json.JSONDecoder().raw_decode(text)
            return (fields, text[end:]) if text[end:].strip() else ({}, text)
    if not (block := _BLOCK.match(text)):
        return {}, text
    try:
        # The base loader leaves values as they were typed, so that a title of "1.10" or "No" stays so.
        written = block["fields"]
        parsed = tomllib.loads(written) if block["fence"] == "+++" else yaml.load(written, yaml.BaseLoader)
    except (yaml.YAMLError, tomllib.TOMLDecodeError) as error:
        if _OPENS_WITH_A_FIELD.match(block["fields"]):
            raise Unreadable(f"Its front matter is not valid: {' '.join(str(error).split())[:200]}") from None
        return {}, text
    # Anything else is ordinary text between two rules.
    return (parsed or {}, text[block.end() :]) if isinstance(parsed, dict | None) else ({}, text)

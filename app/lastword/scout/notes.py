"""An interaction as a Markdown note for Obsidian."""

import io
import json
import re
import zipfile
from collections.abc import Iterable
from datetime import UTC
from pathlib import Path

from lastword.core.escaping import inert
from lastword.core.formatting import moment
from lastword.core.posts import post_url
from lastword.scout.store.interactions import Interaction


def name_of(done: Interaction) -> str:
    """The id is digits only, so the name cannot leave its folder."""
    return f"interactions/{done.at.astimezone(UTC):%F}-{done.post_id}.md"


def _quoted(text: str | None, otherwise: str) -> str:
    """With the marks that could embed, link or run something made plain."""
    plain = re.sub(r"[\\<\[`]|%(?=%)", r"\\\g<0>", inert(text))
    return "\n".join(f"> {line}" for line in plain.splitlines()) or otherwise


def markdown(done: Interaction) -> str:
    verdict = done.verdict
    front = {
        "threadId": done.post_id,
        "url": post_url(done.post_id, done.handle),
        "author": f"@{done.handle}",
        "interactedAt": moment(done.at),
        "baitScore": verdict and verdict.bait,
        "engage": verdict and verdict.engage,
        "flags": verdict.flags if verdict else [],
    }
    # JSON is YAML, and keeps each value on its line.
    lines = ["---", "type: interaction", *(f"{name}: {json.dumps(value)}" for name, value in front.items()), "---"]
    sections = {
        "Post": _quoted(done.text, "The text is not kept; follow the url."),
        "Summary": _quoted(verdict.summary if verdict else None, "None."),
        "Reply": "\n\n".join(filter(None, [_quoted(done.reply, ""), done.reply_url])),
    }
    return "\n".join(lines) + "".join(f"\n\n## {title}\n\n{body}" for title, body in sections.items()) + "\n"


def write(folder: Path, done: Interaction) -> bool:
    """False if the note is there already: the operator may have edited it."""
    path = folder / name_of(done)
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("x", encoding="utf-8") as note:
            note.write(markdown(done))
    except FileExistsError:
        return False
    return True


def as_zip(interactions: Iterable[Interaction]) -> bytes:
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for done in interactions:
            archive.writestr(name_of(done), markdown(done))
    return buffer.getvalue()

"""An interaction as a Markdown note for Obsidian."""

import io
import json
import re
import zipfile
from collections.abc import Iterable
from datetime import UTC
from pathlib import Path

from lastword.core.formatting import inert, moment
from lastword.core.posts import post_url
from lastword.scout.store.interactions import Interaction


def name_of(interaction: Interaction) -> str:
    """The id is digits only, so the name cannot leave its folder."""
    return f"interactions/{interaction.at.astimezone(UTC):%F}-{interaction.post_id}.md"


def _quoted(text: str | None, otherwise: str) -> str:
    """Returns a block quote, with the Markdown that could embed, link or run something escaped."""
    plain = re.sub(r"[\\<\[`]|%(?=%)", r"\\\g<0>", inert(text))
    return "\n".join(f"> {line}" for line in plain.splitlines()) or otherwise


def markdown(interaction: Interaction) -> str:
    verdict = interaction.verdict
    front = {
        "threadId": interaction.post_id,
        "url": post_url(interaction.post_id, interaction.handle),
        "author": f"@{interaction.handle}",
        "interactedAt": moment(interaction.at),
        "baitScore": verdict and verdict.bait,
        "engage": verdict and verdict.engage,
        "flags": verdict.flags if verdict else [],
    }
    # JSON is valid YAML, and it keeps each value on one line.
    lines = ["---", "type: interaction", *(f"{name}: {json.dumps(value)}" for name, value in front.items()), "---"]
    summary = _quoted(verdict.summary, "The summary is not kept.") if verdict else "Scout did not score this post."
    sections = {
        "Post": _quoted(interaction.text, "The text is not kept; follow the url."),
        "Summary": summary,
        "Reply": "\n\n".join(filter(None, [_quoted(interaction.reply, ""), interaction.reply_url])),
    }
    return "\n".join(lines) + "".join(f"\n\n## {title}\n\n{body}" for title, body in sections.items()) + "\n"


def write(folder: Path, interaction: Interaction) -> bool:
    """Returns False and writes nothing if the note exists, because the operator may have edited it."""
    path = folder / name_of(interaction)
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("x", encoding="utf-8") as note:
            note.write(markdown(interaction))
    except FileExistsError:
        return False
    return True


def as_zip(interactions: Iterable[Interaction]) -> bytes:
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for interaction in interactions:
            archive.writestr(name_of(interaction), markdown(interaction))
    return buffer.getvalue()

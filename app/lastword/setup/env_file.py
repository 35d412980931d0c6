"""Writes `.env`, keeping every line that it is not told to change."""

import io
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path

from dotenv.parser import parse_stream

from lastword.config.files import read_text
from lastword.config.load import MAX_ENV_BYTES


def _line(name: str, value: str) -> str:
    """Quote the value only if it needs it, since Docker's --env-file keeps quotes."""
    if not re.fullmatch(r"[^\s#'\"\\]+", value):
        value = "'" + re.sub(r"['\\]", r"\\\g<0>", value) + "'"
    return f"{name}={value}\n"


def update(path: Path, values: Mapping[str, str]) -> None:
    """Replace the file in one step, with a file that only its owner can read."""
    path, lines, placed = path.resolve(), [], set()
    for binding in parse_stream(io.StringIO(read_text(path, MAX_ENV_BYTES) if path.exists() else "")):
        name, source = (binding.key or "").upper(), binding.original.string
        if name in values:
            source = "\n" * source[: len(source) - len(source.lstrip())].count("\n") + _line(name, values[name])
            placed.add(name)
        lines.append(source if source.endswith("\n") else source + "\n")
    lines += [_line(name, value) for name, value in values.items() if name not in placed]
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, prefix=".env.", delete=False) as fresh:
        fresh.writelines(lines)
    Path(fresh.name).replace(path)

"""Finds the folders that ship beside the code, and reads the files that an operator writes."""

import os
from pathlib import Path
from typing import Literal, NamedTuple

from lastword.core.errors import UserError


class BadFile(UserError):
    """The message names the file, the line where there is one, and the fix."""


class FileVersion(NamedTuple):
    """It differs after any edit, even one that keeps the size and puts back the time of modification."""

    size: int
    modified_ns: int
    changed_ns: int


def version_of(status: os.stat_result) -> FileVersion:
    return FileVersion(status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def read_text(path: Path, max_bytes: int) -> str:
    try:
        if path.stat().st_size > max_bytes:
            raise BadFile(f"{path} is larger than {max_bytes:,} bytes.")
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise BadFile(f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from None
    except OSError as error:
        raise BadFile(f"{path} cannot be read: {error.strerror}.") from None
    if "\0" in text:
        raise BadFile(f"{path} holds NUL characters, as UTF-16 does. Save the file as UTF-8.")
    return text


def shipped(folder: Literal["prompts", "migrations"]) -> Path:
    """Find the folder, which is inside the package when installed from a wheel, and at the root of a checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / folder if (package / folder).is_dir() else package.parents[1] / folder

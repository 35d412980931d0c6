"""Documents that an operator uploads. Each is a stored file, which is only ever read for its text."""

import asyncio
import unicodedata
from datetime import date
from pathlib import PureWindowsPath

from sqlalchemy import func, select

from lastword.core.errors import BadInput
from lastword.knowledge.folder import MAX_FOLDER_BYTES
from lastword.knowledge.readers.documents import read_document
from lastword.knowledge.readers.sections import Unreadable
from lastword.knowledge.stored_files import Kind, changing
from lastword.store.database import Database
from lastword.store.tables import stored_files

MAX_NAME_CHARS = 200
_f = stored_files.c


def upload_name(file_name: str) -> str:
    """The prefix keeps it apart from a file of the same name in the facts folder."""
    name = unicodedata.normalize("NFC", " ".join(PureWindowsPath(file_name).name.split()))
    if not 0 < len(name) <= MAX_NAME_CHARS or any(unicodedata.category(char) == "Cc" for char in name):
        raise BadInput("bad_request", f"Name the file, in at most {MAX_NAME_CHARS} printable characters.")
    return f"upload: {name}"


async def save_upload(db: Database, name: str, content: bytes, *, author: str | None, today: date) -> int:
    """Returns its version. It replaces an upload of the same name. Raises `Unreadable` if it could not be used."""
    document = await asyncio.to_thread(read_document, name, content)
    # This raises unless there is something to use, today or when the document is published.
    document.passages_on(max(today, document.first_day or today))
    async with changing(db, author) as change:
        others = select(func.sum(func.length(_f.content))).where(_f.kind == Kind.UPLOAD, _f.name != name)
        if ((await change.tx.execute(others)).scalar() or 0) + len(content) > MAX_FOLDER_BYTES:
            raise Unreadable(f"Uploads may come to {MAX_FOLDER_BYTES / 1e6:.0f} MB in all. Remove one first.")
        await change.save(Kind.UPLOAD, name, content)
    return change.revision

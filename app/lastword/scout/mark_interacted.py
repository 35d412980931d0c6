"""Records that the operator has answered a thread by hand, and writes a note about it."""

from datetime import UTC, datetime
from pathlib import Path

from lastword.core.formatting import Json
from lastword.scout import notes
from lastword.scout.operator_reply import Reply
from lastword.scout.requests import Interacted
from lastword.scout.store import interactions, last_run, searches
from lastword.scout.store.interactions import Interaction
from lastword.store.database import Database


async def mark_interacted(db: Database, request: Interacted, reply: Reply, knowledge_dir: Path | None) -> Json:
    post_id = request.thread_id
    post = await searches.post(db, post_id)
    saved = await last_run.saved_list(db)
    scores = await searches.scores(db, saved.agenda, [post_id]) if saved else {}
    interaction = Interaction(
        post_id=post_id,
        handle=request.author,
        author_id=post.author_id if post else None,
        reply=reply.text,
        reply_url=reply.url,
        verdict=scores[post_id].verdict if post_id in scores else None,
        at=datetime.now(UTC),
        text=post.text if post else None,
    )
    await interactions.record(db, interaction)
    written, warning = False, None
    try:
        if knowledge_dir:
            written = notes.write(knowledge_dir, interaction)
    except OSError as error:
        warning = f"The note could not be written to KNOWLEDGE_DIR ({error.strerror}). It is in the zip."
    return {
        "ok": True,
        "reply": reply.text,
        "replyUrl": reply.url,
        "note": notes.name_of(interaction),
        "written": written,
        "warning": warning,
    }

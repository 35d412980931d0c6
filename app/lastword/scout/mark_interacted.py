"""Records that the operator has answered a thread by hand, and writes a note about it."""

from datetime import UTC, datetime
from pathlib import Path

from lastword.core.formatting import Json
from lastword.scout import notes
from lastword.scout.operator_reply import Reply
from lastword.scout.requests import Interacted
from lastword.scout.store import interactions, last_run, lists, searches
from lastword.scout.store.interactions import Interaction
from lastword.store.database import Database


async def mark_interacted(db: Database, request: Interacted, reply: Reply, knowledge_dir: Path | None) -> Json:
    post_id = request.thread_id
    post = await searches.post(db, post_id)
    listed_under = [saved.agenda for saved in await lists.newest_first(db) if post_id in saved.post_ids]
    latest = await last_run.progress(db) or {}
    agendas = list(filter(None, [request.agenda, *listed_under, latest.get("agenda")]))
    interaction = Interaction(
        post_id=post_id,
        handle=request.author,
        author_id=post.author_id if post else None,
        reply=reply.text,
        reply_url=reply.url,
        verdict=await searches.verdict(db, post_id, agendas),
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

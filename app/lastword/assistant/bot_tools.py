"""The tools that read what the reply bot has stored. They cost nothing."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, func

from lastword.assistant.arguments import Limited, Period, Skips
from lastword.assistant.store.read_posts import record_and_filter
from lastword.core.formatting import Json, moment
from lastword.core.states import URGENT_REASONS, Status
from lastword.store import inbox, inbox_rows, notices, topics
from lastword.store.activity import last_days, scan, start_of
from lastword.store.database import Database
from lastword.store.inbox import STANDALONE_AUTHOR, Filter
from lastword.store.inbox_rows import InboxRow, View
from lastword.store.tables import engagements


@dataclass(frozen=True)
class BotTools:
    db: Database
    console_path: str

    async def skipped(self, args: Skips) -> Json:
        wanted = Filter(reason=args.reason) if args.reason else Filter(status=Status.SKIPPED)
        items = (await inbox.page(self.db, wanted, limit=args.limit)).items
        skipped = await record_and_filter(self.db, list(map(self._mention, items)))
        return {"count": len(skipped), "skipped": skipped}

    async def needs_operator(self, limit: int) -> list[Json]:
        """Urgent holds come first, however many newer ones there are."""
        found: dict[str, Json] = {}
        for reason in (*URGENT_REASONS, None):
            page = await inbox.page(self.db, Filter(View.NEEDS_YOU, reason=reason), limit=limit)
            found |= {item.post_id: self._mention(item) | {"urgent": item.urgent} for item in page.items}
        return list(found.values())[:limit]

    async def topics(self, args: Period) -> Json:
        return await self._commonest("topics", args)

    async def gaps(self, args: Period) -> Json:
        return await self._commonest("gaps", args, topics.IS_GAP)

    async def notices(self, args: Limited) -> Json:
        found = [
            {"id": each.id, "text": each.text, "serious": each.serious, "endsAt": moment(each.ends_at)}
            for each in (await notices.open_notices(self.db))[: args.limit]
        ]
        return {"count": len(found), "notices": found, "consoleUrl": f"{self.console_path}/notices"}

    async def _commonest(self, field: str, args: Period, *conditions: ColumnElement[bool]) -> Json:
        """Each topic comes with one of its mentions, so that an answer that names it is erased with that mention."""
        query = topics.commonest(start_of(last_days(args.days)[0])).where(*conditions).limit(args.limit)
        rows = (await scan(self.db, query.add_columns(func.max(engagements.c.post_id).label("post_id")))).mappings()
        by_example = {row["post_id"]: row for row in rows}
        items = await inbox_rows.by_id(self.db, list(by_example))
        examples = {each["id"]: each for each in await record_and_filter(self.db, list(map(self._mention, items)))}
        found = [
            {"topic": row["topic"], "count": row["count"], "example": examples[post_id]}
            for post_id, row in by_example.items()
            if post_id in examples
        ]
        return {"days": args.days, "count": len(found), field: found, "consoleUrl": f"{self.console_path}/results"}

    def _mention(self, item: InboxRow) -> Json:
        return {
            "id": item.post_id,
            "text": item.text,
            "createdAt": moment(item.posted_at),
            "author": {"id": item.author.id, "username": item.author.handle, "name": item.author.name}
            if item.author
            else {"id": STANDALONE_AUTHOR, "username": None, "name": "You"},
            "url": item.url,
            "consoleUrl": f"{self.console_path}/engagements/{item.post_id}",
            "status": item.status,
            "reason": item.reason,
            "explanation": item.explanation,
        }

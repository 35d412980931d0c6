"""Works out the operator's reply to a thread: from the text that they typed, from its address, or by searching X."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from lastword.core.costs import Meter
from lastword.core.errors import BadInput, Declined
from lastword.core.failures import Failure
from lastword.core.posts import HANDLE, Post, post_url
from lastword.scout.errors import NoBearerToken
from lastword.scout.requests import Interacted
from lastword.x.feeds import Feeds
from lastword.x.reader import Reader

_POST_URL = re.compile(
    rf"https?://(?:\w+\.)?(?:x|twitter)\.com/(?P<handle>{HANDLE})(?:/web)?/status/(?P<id>[0-9]{{1,20}})(?:[/?#]\S*)?"
)


@dataclass(frozen=True, slots=True)
class Reply:
    text: str | None
    url: str | None


@dataclass(frozen=True)
class ReplyFinder:
    reader: Reader | None
    meter: Meter
    operator_handle: str | None
    operator_id: str | None

    async def find(self, request: Interacted) -> Reply:
        text = (request.reply or "").strip() or None
        if url := (request.reply_url or "").strip():
            if not (address := _POST_URL.fullmatch(url)):
                raise BadInput("bad_request", "replyUrl: must be the address of a post on X.")
            return Reply(text or await self._read_text(address["id"]), post_url(address["id"], address["handle"]))
        if text:
            return Reply(text, None)
        if not (self.operator_handle or self.operator_id):
            raise BadInput(
                "bad_request", "reply: give your reply or replyUrl, or set X_OPERATOR_USERNAME to have it found."
            )
        if not (post := await self._search(request.thread_id)):
            raise Declined("reply_not_found", "Your reply was not found on X. Paste its text or its address.")
        return Reply(post.text, post_url(post.id, self.operator_handle))

    async def _read_text(self, post_id: str) -> str | None:
        """Returns None if X cannot be read, because the address alone is enough for a note."""
        if self.reader:
            with suppress(Failure):
                return next((each.post.text for each in await Feeds(self.reader, self.meter).by_id([post_id])), None)
        return None

    async def _search(self, thread_id: str) -> Post | None:
        """Search is tried first, because it costs only what it finds. It runs 30 s behind, so the timeline is next."""
        if not self.reader:
            raise NoBearerToken
        x, user_id = Feeds(self.reader, self.meter), self.operator_id
        query = f"from:{self.operator_handle or user_id} in_reply_to_tweet_id:{thread_id}"
        found, _ = await x.search(query, 10, datetime.now(UTC) - timedelta(days=6))
        if not found and not user_id and (user := await self.reader.user(self.meter, self.operator_handle or "")):
            user_id = user.id
        if not found and user_id:
            found, _ = await x.by_person(user_id, 5)
        return next((each.post for each in found if each.post.parent_id == thread_id), None)

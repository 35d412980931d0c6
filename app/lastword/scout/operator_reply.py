"""Works out the operator's reply to a thread: from the text that they typed, from its address, or by searching X."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from lastword.core.errors import BadInput, Declined, UserError
from lastword.core.posts import HANDLE, Post, post_url
from lastword.scout.requests import Interacted
from lastword.scout.rules import OwnAccounts
from lastword.x.feeds import Feeds

_POST_URL = re.compile(
    rf"(?:https?://)?(?:\w+\.)?(?:x|twitter)\.com/(?P<handle>{HANDLE})(?:/web)?/status(?:es)?/0*(?P<id>[0-9]{{1,20}})"
    r"(?:[/?#]\S*)?",
    re.IGNORECASE,
)
_INSTEAD = "Paste the address of your own reply, or its text."


@dataclass(frozen=True, slots=True)
class Reply:
    text: str | None
    url: str | None


@dataclass(frozen=True)
class ReplyFinder:
    open_feeds: Callable[[], Feeds]
    """It raises if there is no bearer token, which a pasted reply does not need."""
    operator_handle: str | None
    operator_id: str | None
    own: OwnAccounts

    async def find(self, request: Interacted) -> Reply:
        text = (request.reply or "").strip() or None
        if url := (request.reply_url or "").strip():
            return await self._at_address(url, text, request)
        if text and _POST_URL.fullmatch(text):
            return await self._at_address(text, None, request)
        if text:
            return Reply(text, None)
        if not (self.operator_handle or self.operator_id):
            advice = "Give your reply or its address, or set X_OPERATOR_USERNAME to have it found."
            raise BadInput("bad_request", advice)
        if not (post := await self._search(request.thread_id)):
            raise Declined("reply_not_found", "Your reply was not found on X. Paste its text or its address.")
        return Reply(post.text, post_url(post.id, self.operator_handle))

    async def _at_address(self, url: str, text: str | None, request: Interacted) -> Reply:
        """A reply is kept for good and is never erased, so somebody else's post must not be taken for it."""
        if not (address := _POST_URL.fullmatch(url)):
            raise BadInput("bad_request", f"That is not the address of a post on X. {_INSTEAD}")
        if address["id"] == request.thread_id:
            raise BadInput("bad_request", f"That is the address of the thread itself. {_INSTEAD}")
        named = address["handle"].lower()
        post = None if text else await self._read(address["id"])
        if self._names_someone_else(named, request) or (post and not self._may_be_the_reply(post, request)):
            raise BadInput("bad_request", f"That post is not your reply to this thread. {_INSTEAD}")
        return Reply(post.text if post else text, post_url(address["id"], address["handle"]))

    def _names_someone_else(self, handle: str, request: Interacted) -> bool:
        """X writes `i` in an address that names nobody."""
        if handle == "i" or handle in self.own.handles:
            return False
        return handle == request.author or self.operator_handle is not None

    def _may_be_the_reply(self, post: Post, request: Interacted) -> bool:
        if post.author.id in self.own.ids:
            return True
        answers_itself = post.author.id == post.parent_author_id
        return not (self.operator_id or answers_itself) and request.thread_id in (post.parent_id, post.quoted_id)

    async def _read(self, post_id: str) -> Post | None:
        """Returns None if X cannot be read, because the address alone is enough for a note."""
        with suppress(UserError):
            return next((each.post for each in await self.open_feeds().by_id([post_id])), None)
        return None

    async def _search(self, thread_id: str) -> Post | None:
        """Search is tried first, because it costs only what it finds. It runs 30 s behind, so the timeline is next."""
        x, user_id = self.open_feeds(), self.operator_id
        query = f"from:{self.operator_handle or user_id} in_reply_to_tweet_id:{thread_id}"
        found, _ = await x.search(query, 10, datetime.now(UTC) - timedelta(days=6))
        if not found and not user_id and (user := await x.reader.user(x.meter, self.operator_handle or "")):
            user_id = user.id
        if not found and user_id:
            found, _ = await x.by_person(user_id, 5)
        return next((each.post for each in found if each.post.parent_id == thread_id), None)

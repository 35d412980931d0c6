"""X's endpoints for posting and deleting, with their refusals."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from lastword.core.length import fits
from lastword.sandbox.faults import LOCKED, Refusal, app_limit, problem, rate_limit
from lastword.sandbox.x.keys import Keys
from lastword.sandbox.x.reads import invalid
from lastword.sandbox.x.world import Account, Tweet, World


def _forbidden(detail: str) -> Refusal:
    return Refusal(problem(403, "Forbidden", detail))


@dataclass
class PostingLimit:
    """X allows a number of requests in a window, which opens at the first of them."""

    requests: int
    seconds: float
    _windows: dict[Account | None, tuple[int, float]] = field(default_factory=dict)

    def count_request(self, account: Account | None) -> None:
        """Each account has its own window. With no account, the window is the app's."""
        now = time.time()
        used, ends_at = self._windows.get(account, (0, 0))
        if now >= ends_at:
            used, ends_at = 0, now + self.seconds
        if used >= self.requests:
            raise Refusal((rate_limit if account else app_limit)(ends_at - now))
        self._windows[account] = used + 1, ends_at


@dataclass
class Posting:
    world: World
    keys: Keys
    refuses_duplicates: bool = True
    limit: PostingLimit | None = None
    """For each account by itself."""
    app_limit: PostingLimit | None = None
    """For all accounts together."""
    listeners: list[Callable[[Tweet], object]] = field(default_factory=list)
    _texts: set[tuple[Account, str]] = field(default_factory=set)

    async def create(self, request: Request) -> Response:
        author = self.keys.signed_in(request, "tweet.write")
        if self.limit:
            self.limit.count_request(author)
        if self.app_limit:
            self.app_limit.count_request(None)
        if author.locked:
            raise Refusal(LOCKED)
        body = await request.json()
        text, reply = body.get("text", ""), body.get("reply", {})
        if set(body) - {"text", "reply"} or set(reply) - {"in_reply_to_tweet_id", "exclude_reply_user_ids"}:
            raise invalid("The request has properties that the schema does not allow")
        if not fits(text) or len(re.findall(r"\$[A-Za-z]", text)) > 1:
            raise _forbidden("You are not permitted to perform this action.")
        if re.search(r"0x[0-9a-fA-F]{40}", text):
            raise _forbidden("Crypto addresses are prohibited for the first 7 days after authentication.")
        parent = self._parent(reply["in_reply_to_tweet_id"], author) if reply else None
        if self.refuses_duplicates and (author, text) in self._texts:
            raise _forbidden("You are not allowed to create a Tweet with duplicate content.")
        self._texts.add((author, text))
        exclude = reply.get("exclude_reply_user_ids", ())
        tweet = self.world.post(author.handle, text, reply_to=parent, exclude=exclude)
        for listener in self.listeners:
            listener(tweet)
        return JSONResponse({"data": {"id": tweet.id, "text": tweet.text, "edit_history_tweet_ids": [tweet.id]}}, 201)

    async def delete(self, request: Request) -> Response:
        author = self.keys.signed_in(request, "tweet.write")
        tweet = self.world.tweets.get(request.path_params["id"])
        if tweet and tweet.author is not author:
            raise _forbidden("You are not authorized to delete this Tweet.")
        deleted = tweet is not None and not tweet.deleted
        if tweet:
            tweet.deleted = True
        return JSONResponse({"data": {"deleted": deleted}})

    def _parent(self, tweet_id: str, author: Account) -> Tweet:
        parent = self.world.tweets.get(tweet_id)
        if parent is None or parent.deleted:
            raise _forbidden("You attempted to reply to a Tweet that is deleted or not visible to you.")
        engaged = [tweet.author for tweet in (parent, parent.parent, parent.quoted) if tweet]
        if author not in (*parent.typed, *engaged):
            raise _forbidden("You can only reply to or quote posts where you are mentioned or are the author.")
        return parent

"""X's endpoints for bookmarks, the home timeline, lists and search."""

import re
from dataclasses import dataclass, field

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from lastword.sandbox.faults import Handler
from lastword.sandbox.x import shapes
from lastword.sandbox.x.reads import Reads, absent, invalid
from lastword.sandbox.x.world import Account, Tweet

SEARCH = "GET /2/tweets/search/recent"


@dataclass
class Feeds:
    reads: Reads
    bookmarks: list[Tweet] = field(default_factory=list)
    followed: list[Account] = field(default_factory=list)
    lists: dict[str, tuple[str, list[Account]]] = field(default_factory=dict)
    """Each list's name and members, by its id."""

    def handlers(self) -> dict[str, Handler]:
        return {
            "GET /2/users/{id}/bookmarks": self.list_bookmarks,
            "GET /2/users/{id}/timelines/reverse_chronological": self.home,
            SEARCH: self.search,
            "GET /2/tweets": self.by_id,
            "GET /2/lists/{id}": self.list_details,
            "GET /2/lists/{id}/members": self.list_members,
            "GET /2/lists/{id}/tweets": self.list_posts,
        }

    async def list_bookmarks(self, request: Request) -> Response:
        self.reads.keys.caller(request, "oauth2", scope="bookmark.read")
        return self.reads.page(request, self.bookmarks, least=1)

    async def home(self, request: Request) -> Response:
        self.reads.keys.caller(request, "oauth1", "oauth2")
        return self.reads.page(request, self._posts_of(self.followed), least=1)

    async def search(self, request: Request) -> Response:
        self.reads.keys.caller(request)
        query = request.query_params["query"]
        if len(query) > 512 or "min_faves:" in query or {"since_id", "start_time"} <= request.query_params.keys():
            raise invalid("There were errors processing your request")
        terms = re.findall(r'[^\s()"]+', query.lower())
        found = [tweet for tweet in self.reads.world.tweets.values() if all(_matches(tweet, term) for term in terms)]
        return self.reads.page(request, found, least=10)

    async def by_id(self, request: Request) -> Response:
        self.reads.keys.caller(request)
        found = (self.reads.world.tweets.get(id_) for id_ in request.query_params["ids"].split(","))
        return JSONResponse(self.reads.expand(request, [tweet for tweet in found if tweet and not tweet.deleted]))

    async def list_details(self, request: Request) -> Response:
        self.reads.keys.caller(request, scope="list.read")
        if (list_id := request.path_params["id"]) not in self.lists:
            return absent(list_id)
        name, members = self.lists[list_id]
        return JSONResponse({"data": {"id": list_id, "name": name, "member_count": len(members)}})

    async def list_members(self, request: Request) -> Response:
        self.reads.keys.caller(request, scope="list.read")
        return JSONResponse({"data": list(map(shapes.user, self.lists[request.path_params["id"]][1]))})

    async def list_posts(self, request: Request) -> Response:
        self.reads.keys.caller(request, scope="list.read")
        if {"since_id", "start_time"} & request.query_params.keys():
            raise invalid("Lists take no time filters")
        return self.reads.page(request, self._posts_of(self.lists[request.path_params["id"]][1]), least=1)

    def _posts_of(self, accounts: list[Account]) -> list[Tweet]:
        return [tweet for account in accounts for tweet in self.reads.world.timelines[account]]


def _matches(tweet: Tweet, term: str) -> bool:
    """Understands words, negation and the few operators that Lastword sends, but not OR."""
    match term.split(":"):
        case [_, *_] if term.startswith("-"):
            return not _matches(tweet, term[1:])
        case ["is", "retweet"]:
            return tweet.reposted is not None
        case ["from", who]:
            return who in (tweet.author.handle.lower(), tweet.author.id)
        case ["in_reply_to_tweet_id", parent_id]:
            return bool(tweet.parent and tweet.parent.id == parent_id)
        case ["lang", _]:
            return True
    return term in tweet.body.lower()

"""X's read endpoints."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from lastword.core.attachments import image_type
from lastword.core.formatting import Json
from lastword.sandbox.faults import Fault, Handler, Refusal
from lastword.sandbox.x import shapes
from lastword.sandbox.x.keys import Keys
from lastword.sandbox.x.world import Account, Tweet, World

_FIELDS = {
    *("author_id", "created_at", "conversation_id", "in_reply_to_user_id", "referenced_tweets", "entities"),
    *("note_tweet", "article", "display_text_range", "public_metrics", "reply_settings", "lang", "attachments"),
}
_NEW_NAMES = {
    "referenced_tweets": "referenced_posts",
    "note_tweet": "note_post",
    "edit_history_tweet_ids": "edit_history_post_ids",
    "tweets": "posts",
}
_NEW_EXPANSIONS = {"author_id", "in_reply_to_user_id", "referenced_posts"}
_ATTACHMENTS = {"media": "attachments.media_keys", "polls": "attachments.poll_ids"}
_KNOWN = {
    "tweet.fields": _FIELDS,
    "post.fields": {_NEW_NAMES.get(name, name) for name in _FIELDS} - _NEW_EXPANSIONS,
    "expansions": {*_NEW_EXPANSIONS, *_ATTACHMENTS.values(), "referenced_tweets.id", "referenced_tweets.id.author_id"},
    "user.fields": {"affiliation", "protected"},
    "media.fields": {"type", "url", "preview_image_url", "alt_text"},
    "poll.fields": {"options", "voting_status", "end_datetime"},
}


def invalid(message: str) -> Refusal:
    return Refusal(Fault(400, {"errors": [{"message": message}], "title": "Invalid Request"}))


def absent(key: str, *, protected: bool = False) -> Response:
    title = "Authorization Error" if protected else "Not Found Error"
    kind = "not-authorized-for-resource" if protected else "resource-not-found"
    error = {"resource_id": key, "title": title, "type": f"https://api.x.com/2/problems/{kind}"}
    return JSONResponse({"errors": [error]})


def _visible(tweet: Tweet) -> bool:
    return not tweet.deleted and (tweet.author.followed_by_bot or not tweet.author.protected)


def _asked(request: Request, parameter: str) -> set[str]:
    return set(filter(None, request.query_params.get(parameter, "").split(",")))


def _user(request: Request, account: Account) -> Json:
    return shapes.user(account, _asked(request, "user.fields"))


@dataclass
class Reads:
    world: World
    keys: Keys
    posts_read: int = 0
    users_read: int = 0
    retired: set[str] = field(default_factory=set)
    """The parameters, fields and expansions that X no longer accepts."""
    oldest_since_id: int = 0
    """X refuses a `since_id` below this one as too old."""

    def handlers(self) -> dict[str, Handler]:
        return {
            "GET /2/users/me": self.me,
            "GET /2/users/by/username/{name}": self.user,
            "GET /2/users/{id}": self.user_by_id,
            "GET /2/users/{id}/mentions": self.mentions,
            "GET /2/users/{id}/tweets": self.timeline,
            "GET /2/tweets/{id}": self.tweet,
        }

    async def me(self, request: Request) -> Response:
        level = {"x-access-level": "read-write" if self.keys.oauth1_may_write else "read"}
        signed = self.keys.caller(request, "oauth1", "oauth2") == "oauth1"
        account = self.keys.user(request) or self.world.bot
        return JSONResponse({"data": shapes.user(account)}, headers=level if signed else None)

    async def user(self, request: Request) -> Response:
        self.keys.caller(request)
        account = self.world.accounts.get(name := request.path_params["name"].lower())
        self.users_read += bool(account)
        return JSONResponse({"data": _user(request, account)}) if account else absent(name)

    async def user_by_id(self, request: Request) -> Response:
        self.keys.caller(request)
        self._check_names(request)
        self.users_read += 1
        return JSONResponse({"data": _user(request, self.owner(request))})

    async def tweet(self, request: Request) -> Response:
        self.keys.caller(request)
        self._check_names(request)
        tweet = self.world.tweets.get(request.path_params["id"])
        if tweet is None or not _visible(tweet):
            return absent(request.path_params["id"], protected=bool(tweet and tweet.author.protected))
        answer = self.expand(request, [tweet])
        return JSONResponse(answer | {"data": answer["data"][0]})

    async def picture(self, request: Request) -> Response:
        """X's media host, which asks for no credentials."""
        picture = self.world.pictures.get(request.path_params["id"])
        if picture is None:
            return Response(status_code=404)
        return Response(picture.content, media_type=image_type(picture.content) or "application/octet-stream")

    async def mentions(self, request: Request) -> Response:
        self.keys.caller(request)
        return self.page(request, self.world.mentions_of[self.owner(request)][-800:])

    async def timeline(self, request: Request) -> Response:
        self.keys.caller(request)
        return self.page(request, self.world.timelines[self.owner(request)][-3200:])

    def owner(self, request: Request) -> Account:
        for account in self.world.accounts.values():
            if account.id == request.path_params["id"]:
                return account
        raise invalid("The `id` query parameter value is not valid")

    def page(self, request: Request, tweets: Iterable[Tweet], least: int = 5) -> Response:
        self._check_names(request)
        query = request.query_params
        size = int(query.get("max_results", 10))
        if not least <= size <= 100:
            raise invalid(f"The `max_results` query parameter value [{size}] is not between {least} and 100")
        after = int(query.get("since_id", 0))
        if 0 < after < self.oldest_since_id:
            raise invalid(f"'since_id' must be a tweet id created after the one with id {self.oldest_since_id}")
        before = int(query.get("pagination_token") or query.get("next_token") or query.get("until_id") or 10**20)
        start = datetime.fromisoformat(query.get("start_time", "2010-11-06T00:00:00Z"))
        found = [t for t in tweets if after < int(t.id) < before and t.created_at >= start and _visible(t) and t.listed]
        found.sort(key=lambda tweet: int(tweet.id), reverse=True)
        meta: Json = {"result_count": len(found[:size])}
        if len(found) > size:
            meta["next_token"] = found[size - 1].id
        return JSONResponse((self.expand(request, found[:size]) if found else {}) | {"meta": meta})

    def expand(self, request: Request, tweets: Sequence[Tweet]) -> Json:
        """Build the answer with only the fields and expansions that the request asked for."""
        self._check_names(request)
        expansions, new = _asked(request, "expansions"), "post.fields" in request.query_params
        asked = _asked(request, "post.fields") | expansions if new else _asked(request, "tweet.fields")
        names = _NEW_NAMES if new else {}
        fields = {name for name in _FIELDS if names.get(name, name) in asked}

        def shaped(tweet: Tweet) -> Json:
            return {names.get(name, name): value for name, value in shapes.post(tweet, fields).items()}

        related = [other for tweet in tweets for other in (tweet.parent, tweet.quoted) if other and _visible(other)]
        related = list(dict.fromkeys(related)) if expansions & {"referenced_tweets.id", "referenced_posts"} else []
        people = [tweet.author for tweet in tweets if "author_id" in expansions]
        people += [tweet.parent.author for tweet in tweets if tweet.parent and "in_reply_to_user_id" in expansions]
        people += [tweet.author for tweet in related if "referenced_tweets.id.author_id" in expansions]
        users = [_user(request, account) for account in dict.fromkeys(people)]
        includes = {"users": users, names.get("tweets", "tweets"): list(map(shaped, related))}
        sent = {"media_key", "type", "id", "options", *_asked(request, "media.fields")}
        for key, found in shapes.attachments(tweets).items():
            if _ATTACHMENTS[key] in expansions:
                includes[key] = [{name: value for name, value in each.items() if name in sent} for each in found]
        self.posts_read += len(tweets) + len(related)
        self.users_read += len(users)
        return {"data": list(map(shaped, tweets)), "includes": {key: found for key, found in includes.items() if found}}

    def _check_names(self, request: Request) -> None:
        for parameter, known in _KNOWN.items():
            accepted = set() if parameter in self.retired else known - self.retired
            if unknown := _asked(request, parameter) - accepted:
                raise invalid(f"The `{parameter}` query parameter value {sorted(unknown)} is not a known one")

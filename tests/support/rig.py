"""The real service between the sandbox and a real Postgres, driven through an operator's verbs."""

import asyncio
import inspect
import shutil
import ssl
import tempfile
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from weakref import WeakSet

import httpx
from psycopg.conninfo import make_conninfo
from sqlalchemy import bindparam, exists, select

from lastword.config.load import build_settings
from lastword.config.needs import Need
from lastword.runtime.http_server import bind, url_of
from lastword.runtime.process import running
from lastword.store.database import UNAVAILABLE
from lastword.store.tables import engagements
from tests.support.launcher import QUICK
from tests.support.postgres import sql
from tests.support.stored import Stored

TOKEN = "test-operator-token"
NO_AUTHORITIES = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
"""Tests speak plain HTTP, and loading the certificate authorities costs each new client 20 ms."""
READ = WeakSet()
"""The bot's posts that a test has read, through `reply_to`, `outcome` or `read_posts`."""
_STATUS = select(*engagements.c["status", "reason"]).where(engagements.c.post_id == bindparam("id"))
_HAS_READY_WORK = exists().where(engagements.c.status.in_(["queued", "drafting"]), engagements.c.reason.is_(None))


async def eventually(check, seconds=20):
    """The first truthy result. The limit only stops a broken test; nothing here measures speed."""
    deadline, pause = asyncio.get_running_loop().time() + seconds, 0.02
    while True:
        result = check()
        if result := (await result if inspect.isawaitable(result) else result):
            return result
        assert asyncio.get_running_loop().time() < deadline, "gave up waiting"
        await asyncio.sleep(pause)
        pause = min(pause * 1.3, 0.1)


def assert_has(item, **expected):
    """The item may have other fields too."""
    found = {name: item[name] for name in expected}
    assert found == expected, f"wanted {expected}, saw {found}"


class Operator:
    """Someone with the token, and the sandbox to look at."""

    path = ""
    site = None
    """The running account, if the service is in this process."""

    def __init__(self, sandbox, database_url):
        self.sandbox, self.world, self.model, self.x = sandbox, sandbox.world, sandbox.model, sandbox.x
        self.say = sandbox.say
        self.database_url = database_url
        self.api = httpx.AsyncClient(
            headers={"Authorization": f"Bearer {TOKEN}"}, trust_env=False, timeout=20, verify=NO_AUTHORITIES
        )
        self.further, self.accounts_dir = [], None

    def add_account(self, handle, files=None, **settings):
        """Makes the account on X, and its folder with these files and settings. The next start serves it."""
        self.accounts_dir = self.accounts_dir or Path(tempfile.mkdtemp(prefix="accounts-"))
        user = self.sandbox.add_account(handle)
        settings = user.settings | {"X_USER_ID": user.world.bot.id} | settings
        env = "".join(f"{name}='{value}'\n" for name, value in settings.items())
        for name, content in ({".env": env} | (files or {})).items():
            (path := self.accounts_dir / handle / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content)
        self.further.append(FurtherOperator(self, user))
        return self.further[-1]

    async def aclose(self):
        for operator in (self, *self.further):
            await operator.api.aclose()
        if self.accounts_dir:
            shutil.rmtree(self.accounts_dir, ignore_errors=True)

    def settings(self, **overrides):
        own = {"DATABASE_URL": self.database_url, "OPERATOR_TOKEN": TOKEN, "CATCH_UP_SECONDS": "0"}
        known = {"X_USER_ID": self.world.bot.id} | ({"ACCOUNTS_DIR": str(self.accounts_dir)} if self.further else {})
        return self.sandbox.x_settings() | self.sandbox.model_settings() | own | known | overrides

    def oauth2_only(self, **more):
        unset = dict.fromkeys(("X_API_KEY", "X_API_SECRET", "X_ACCESS_TOKEN", "X_ACCESS_TOKEN_SECRET"), "")
        return unset | self.sandbox.app_settings() | more

    def scout_only(self, **more):
        nothing_else = self.oauth2_only(X_CLIENT_ID="", X_CLIENT_SECRET="", X_HANDLE="", X_USER_ID="")
        return nothing_else | {"REPLY_MODE": "off"} | more

    def point_at(self, url):
        self.url = self.api.base_url = url
        self.sandbox.webhook_url = f"{url}/webhooks/x"
        for operator in self.further:
            operator.url = operator.api.base_url = url + operator.path

    async def get(self, path, **params):
        return (await self.api.get(path, params=params)).raise_for_status().json()

    async def post(self, path, **body):
        return (await self.api.post(path, json=body)).raise_for_status().json()

    async def items(self, **params):
        return (await self.get("/api/engagements", **{"limit": 1000} | params))["items"]

    async def until(self, tweet, status=None, reason=None, seconds=20):
        """The engagement, once it has this status or reason; by default, once it has stopped moving."""
        seen = {}

        def is_wanted():
            if status or reason:
                return status in (None, seen.get("status")) and reason in (None, seen.get("reason"))
            return seen.get("status") in ("replied", "skipped", "held", "failed")

        async def arrived():
            seen.update(stored := await self._stored_status(tweet))
            if stored and not is_wanted():
                return False
            seen.clear()
            seen.update((await self.api.get(f"/api/engagements/{tweet.id}")).json())
            return is_wanted()

        try:
            await eventually(arrived, seconds)
        except AssertionError:
            raise AssertionError(f"wanted {status or reason or 'an outcome'}, saw {seen}") from None
        return seen

    async def _stored_status(self, tweet):
        """The status and the reason, where they can be had for less than the API's whole answer costs."""
        if self.site:
            with suppress(*UNAVAILABLE):
                return (await self.site.db.execute(_STATUS, {"id": tweet.id})).mappings().first() or {}
        return {}

    async def outcome(self, tweet):
        item = await self.until(tweet)
        if item["status"] == "replied":
            READ.update(self.world.answers_to(tweet))
        return item["reason"] or item["status"]

    async def reply_to(self, tweet, seconds=20):
        """The bot's one reply, as X has it."""
        item = await self.until(tweet, "replied", seconds=seconds)
        (reply,) = self.world.answers_to(tweet)
        assert item["reply_id"] == reply.id
        READ.add(reply)
        return reply

    def read_posts(self):
        """Everything that the bot's account has posted so far, for a test that checks it all at once."""
        READ.update(self.world.bot_posts)
        return list(self.world.bot_posts)

    async def converse(self, who, turns, start=None):
        """`who` answers the bot's every reply. Returns their posts."""
        said, latest = [], start
        for turn in range(turns):
            said.append(
                await self.say(who, f"point {turn}" if latest else f"@{self.world.bot.handle} hello", reply_to=latest)
            )
            if await self.outcome(said[-1]) == "replied":
                latest = await self.reply_to(said[-1])
        return said

    @property
    def stored(self):
        return Stored(self.database_url)

    def sql(self, statement, *parameters):
        return sql(self.database_url, statement, *parameters)

    @property
    def x_reads(self):
        return sum(count for endpoint, count in self.x.requests.items() if endpoint.startswith("GET"))

    def assert_nothing_answered_twice(self):
        parents = [post.parent.first_id for post in self.world.bot_posts if post.parent and not post.deleted]
        assert len(parents) == len(set(parents))
        for operator in self.further:
            operator.assert_nothing_answered_twice()


class FurtherOperator(Operator):
    """The same verbs for a further account: `api`, `world`, `x`, `stored` and `sql` are that account's own."""

    def __init__(self, first, user):
        handle = user.world.bot.handle
        in_schema = make_conninfo(first.database_url, options=f"-c search_path=lastword_{handle.lower()}")
        super().__init__(first.sandbox, in_schema)
        self.world, self.x = user.world, user.x
        self.folder, self.path = first.accounts_dir / handle, f"/a/{handle.lower()}"


class Rig(Operator):
    """The service runs in this process, with its waits shortened."""

    def __init__(self, sandbox, database_url):
        super().__init__(sandbox, database_url)
        self._stack = AsyncExitStack()

    async def start(self, timing=QUICK, **overrides):
        """Also restarts."""
        await self.stop()
        settings = build_settings(self.settings(**overrides), Need.SERVING)
        sock = bind("127.0.0.1", 0)
        self.point_at(url_of(sock))
        self.site = await self._stack.enter_async_context(running(settings, sock, timing))
        sites = {each.handle: each for each in self.site.further}
        for operator in self.further:
            operator.site = sites.get(operator.world.bot.handle.lower())

    async def finish_ready_work(self):
        """Lets a reply that is on its way be posted, so that an unread one fails a test on every run."""

        async def idle():
            return not any([await each.db.holds(_HAS_READY_WORK) for each in (self.site, *self.site.further)])

        if self.site and self.site.bot:
            # Some tests leave the model or X stalled, or the database down.
            with suppress(AssertionError, *UNAVAILABLE):
                await eventually(idle, 2)

    async def stop(self):
        for operator in (self, *self.further):
            operator.site = None
        await self._stack.aclose()

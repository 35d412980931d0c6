"""One account in `make chaos`: what its operator does, and what its tables hold."""

import asyncio
import time
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import httpx

from tests.support.rig import eventually


class Row(NamedTuple):
    status: str
    reason: str | None = None
    reply_id: str | None = None
    history: list | tuple = ()


def voice_of(handle):
    """The model's prompt then shows which account a draft is written for, whatever token later sends it."""
    return f"You are the voice of account <{handle}>."


class StormAccount:
    def __init__(self, storm, operator, traffic):
        self.storm, self.world, self.sql, self.path = storm, operator.world, operator.sql, operator.path
        self.user, self.handle, self.traffic = self.world.bot, self.world.bot.handle, traffic
        self.notice_text = f"The site of {self.handle} is down."
        self.stopped_at = {}
        """By the id of each person: when this account acknowledged their opt-out."""
        self.replacements = {}
        """For each reply that the operator asked to retract, the text to take its place, or None."""
        self.accepted_retractions = []
        self.seen_open, self.seen_ended = {}, {}
        """By the id of each notice: the first and last time that it was surely open, and when it had surely ended."""

    @property
    def replies(self):
        return [post for post in self.world.bot_posts if post.parent]

    @property
    def mentions(self):
        """The last version of each post that speaks to this account. A handle that X carried over is not enough."""
        latest = {post.first_id: post for post in self.world.tweets.values() if post.author not in self.storm.by_user}
        return {
            first_id: post
            for first_id, post in latest.items()
            if self.user in post.typed or (post.parent and post.parent.author is self.user)
        }

    def rows(self):
        """Only those of mentions. A notice's announcement has a row too, but is no post on X."""
        rows = self.sql("SELECT post_id, status, reason, reply_id, history FROM engagements")
        return {post_id: Row(*rest) for post_id, *rest in rows if post_id in self.world.tweets}

    def has_heard_all(self):
        return self.mentions.keys() <= self.rows().keys()

    def is_busy(self):
        return self.sql("SELECT 1 FROM engagements WHERE retracting OR status IN ('queued', 'drafting', 'posting')")

    async def ask(self, method, path, body=None):
        """The answer of one of the processes, or None if it or Postgres is down just now."""
        fleet = self.storm.fleet
        with suppress(httpx.HTTPError):
            url = self.storm.outages.choice(fleet.members).url + self.path + path
            return (await fleet.api.request(method, url, json=body)).raise_for_status().json()
        return None

    async def keep_retracting(self, sabotage):
        """The operator retracts replies, and replacements too, for as long as there are faults."""
        rng = self.storm.operator
        async with asyncio.TaskGroup() as requests:
            while not sabotage.done():
                await asyncio.sleep(rng.random() * 3 * len(self.storm.accounts))
                if untouched := [reply for reply in self.replies if reply not in self.replacements]:
                    reply = rng.choice(untouched)
                    self.replacements[reply] = rng.choice([None, f"A correction of {reply.id}."])
                    requests.create_task(self.retract(reply))

    async def retract(self, reply):
        text, storm = self.replacements[reply], self.storm
        storm.written_for[text] = [self]
        if await self.ask("POST", f"/api/engagements/{reply.parent.first_id}/retract", {"text": text}):
            storm.counts["retractions with a replacement" if text else "retractions without one"] += 1
            self.accepted_retractions.append(reply)
        if reply.deleted and storm.network.random() < 0.5:
            with suppress(httpx.HTTPError):
                await storm.sandbox.delete(reply)

    async def keep_giving_notices(self, sabotage):
        """The operator opens a notice, and ends it a few seconds later. None is left open."""
        while await self.open_notices() or not sabotage.done():
            await asyncio.sleep(2 + self.storm.operator.random() * 6)
            for notice_id in (open_ids := await self.open_notices()):
                await self.ask("POST", f"/api/notices/{notice_id}/end")
            if not (open_ids or sabotage.done()):
                await self.ask("POST", "/api/notices", {"text": self.notice_text, "serious": True})

    async def open_notices(self):
        asked_at = time.time()
        listed = await eventually(partial(self.ask, "GET", "/api/notices"), 90)
        open_ids = [notice["id"] for notice in listed["items"]]
        for notice_id in open_ids:
            self.seen_open.setdefault(notice_id, [time.time(), 0])[1] = asked_at
        for notice_id in self.seen_open.keys() - open_ids:
            self.seen_ended.setdefault(notice_id, time.time())
        return open_ids

"""The people and the faults of `make chaos`."""

import asyncio
import random
import time
from collections import Counter
from contextlib import suppress
from functools import partial
from itertools import cycle
from math import ceil

import httpx

from benchmarks.storm_account import StormAccount, voice_of
from lastword.sandbox.faults import LOCKED, OUTAGE, Fault, rate_limit
from lastword.sandbox.model import judgement
from lastword.sandbox.model.server import Raw, verdict
from lastword.sandbox.server import CHAT, CHECK, DELETE, POST, STREAM
from tests.support.processes import Serve
from tests.support.rig import eventually

NOTICE_REPLY_LIMIT = 2
MODEL_REFUSAL = Fault(400, {"error": {"message": "This deployment takes no more requests."}})
CHECKER_GARBAGE = [Raw('{"verdict": "pa'), Raw(""), Raw("pass"), {"verdict": "probably"}, {"reason": "pass"}, OUTAGE]


class Storm:
    def __init__(self, fleet, cluster, proxy, seed):
        self.fleet, self.cluster, self.sandbox, self.world = fleet, cluster, fleet.sandbox, fleet.world
        self.proxy = proxy
        self.people, self.network, self.faults, self.saboteur, self.outages, self.operator = (
            random.Random(f"{seed} {n}") for n in range(6)
        )
        self.counts = Counter()
        operators = zip((fleet, *fleet.further), self.sandbox.users, strict=True)
        self.accounts = [StormAccount(self, operator, user.x) for operator, user in operators]
        self.by_user = {account.user: account for account in self.accounts}
        self.deliveries = []
        # With a long queue, httpx's pool takes a whole core, and the database's proxy in this process then crawls.
        self._sending = asyncio.Semaphore(20)
        self.passed_drafts, self.held_drafts = set(), set()
        self.broken_at_the_time = []
        self.written_for, self.notices_shown, self.passes_on, self.posted_at = {}, {}, {}, {}
        """By the text of each draft: the accounts that its prompt named, the notices that its writer saw, the one that
        it passes on, and when X got it."""

    def x_fault(self, endpoint):
        faults = {"5xx before": OUTAGE, "dropped before": Fault(drop=True), "slow": Fault(delay=0.5)}
        if endpoint in (POST, DELETE):
            faults |= {"5xx after": Fault(503, after=True), "dropped after": Fault(drop=True, after=True)}
        if endpoint == DELETE and self.faults.random() < 0.5:
            # A slow answer gives a kill the time to fall between the deletion and its record.
            faults["slow deletion"] = Fault(delay=2, after=True)
        elif self.faults.random() < 0.01 and endpoint != STREAM:
            # The stream waits a whole minute after a 429, and would miss most of the storm.
            faults = {"429": rate_limit(1, remaining=self.faults.choice([0, 7]))}
        elif self.faults.random() > 0.15:
            return None
        name = self.faults.choice(sorted(faults))
        self.counts[name] += 1
        return faults[name]

    def model_answer(self, call):
        if self.faults.random() < 0.12:
            self.counts["model garbage"] += 1
            return self.faults.choice([Raw('Sure: {"text": "hi'), Raw(""), verdict("RESPOND"), OUTAGE, "see evil.com"])
        line, prompt = self.sandbox.model.filler(call), str(call.body["messages"])
        named = [each for each in self.accounts if voice_of(each.handle) in prompt or each.notice_text in prompt]
        if len(named) != 1:
            self.broken_at_the_time.append(f"one prompt had the voices or notices of {[each.handle for each in named]}")
        shown = [notice["id"] for notice in call.data.get("notices") or ()]
        # This writer ignores the limit, so only the publisher can keep it.
        notice = shown[0] if shown and self.faults.random() < 0.6 else None
        # A reply that must close may be posted without its question.
        for text in (wordings := [line, f"{line} Why?"]):
            self.written_for[text], self.notices_shown[text], self.passes_on[text] = named, shown, notice
        return verdict("reply", self.faults.choice(wordings)) | {"notice": notice}

    def checker_answer(self, call):
        """A draft that was held once is always held, so no later pass can excuse posting it."""
        draft, roll = call.data["draft"], self.faults.random()
        if roll < 0.1:
            self.counts["checker garbage"] += 1
            return self.faults.choice(CHECKER_GARBAGE)
        if draft in self.held_drafts or (roll < 0.18 and draft not in self.passed_drafts):
            self.held_drafts.add(draft)
            return judgement.hold("It is unkind.")
        self.passed_drafts.add(draft)
        return judgement.PASS

    def inspect(self, reply):
        """Runs as X accepts each post, because a later deletion or a later pass would hide these faults."""
        self.posted_at[reply.body] = time.time()
        account = self.by_user[reply.author]
        if reply.body not in self.written_for:
            self.broken_at_the_time.append(f"posted a text that nobody wrote: {reply.body}")
        elif account not in self.written_for[reply.body]:
            self.broken_at_the_time.append(f"sent with another account's token: {reply.id}")
        if reply.parent.author in self.by_user:
            self.broken_at_the_time.append(f"answered one of our own accounts: {reply.parent.id}")
        if sum(bool(each.world.answers_to(reply.parent)) for each in self.accounts) > 1:
            self.broken_at_the_time.append(f"answered by two accounts: {reply.parent.id}")
        *earlier, _ = account.world.answers_to(reply.parent)
        if any(not each.deleted for each in earlier):
            self.broken_at_the_time.append(f"two live replies: {reply.parent.id}")
        elif earlier:
            self.counts["replacements posted"] += 1
            if reply.body != account.replacements.get(earlier[-1]):
                self.broken_at_the_time.append(f"answered again after a retraction: {reply.parent.id}")
        elif reply.body not in self.passed_drafts:
            kind = "a held" if reply.body in self.held_drafts else "an unchecked"
            self.broken_at_the_time.append(f"posted {kind} draft: {reply.parent.id}")

    def deliver(self, tweet, *, surely=False):
        """Late, out of order, more than once or never. The poll must find what is never delivered."""
        self.sandbox.format = self.network.choice(["activity", "legacy"])
        copies = self.network.choice([1, 1, 1, 2, 3, 1 if surely else 0])
        self.counts["never delivered" if not copies else "duplicated" if copies > 1 else "delivered"] += 1
        if tweet.author not in self.by_user and self.network.random() < 0.2:
            self.counts["listed late"] += 1
            tweet.listed = False
            asyncio.get_running_loop().call_later(self.network.random() * 8, setattr, tweet, "listed", True)
        if self.sandbox.format == "activity" and self.sandbox.stream.connections and self.network.random() < 0.5:
            self.counts["streamed"] += 1
            self.stream(tweet)
        for event in self.sandbox.events_for(tweet) * copies:
            delay = self.network.choice([0, 0, self.network.random() * 2])
            self.deliveries.append(asyncio.create_task(self._send(event, delay, tweet, tries=200 if surely else 3)))

    def stream(self, tweet):
        for event in self.sandbox.events_for(tweet):
            self.sandbox.stream.publish(event)

    async def burst_and_restart(self, size):
        """The burst comes by the stream alone and the poll never lists it, so what the restart drops stays lost."""
        # X lists only the newest 800 mentions, so the poll must have found the earlier ones before the burst.
        with suppress(AssertionError):
            await eventually(self.all_heard, 90)
        await eventually(lambda: self.sandbox.stream.connections, 90)
        self.sandbox.format = "activity"
        # Most of them opt out, which takes no draft, so that the storm does not wait for as many replies again.
        for number, text in zip(range(size), cycle(["hello", "my lawyer will be in touch", *["stop"] * 18])):
            tweet = self.world.post(f"crowd{number}", f"@{self.accounts[number % len(self.accounts)].handle} {text}")
            tweet.listed = False
            self.stream(tweet)
        self.counts["streamed in a burst"] += size
        await asyncio.sleep(3)
        await asyncio.gather(*(process.stop() for process in self.fleet.members))
        await asyncio.gather(*(process.start() for process in self.fleet.members))
        await eventually(lambda: self.sandbox.stream.connections, 90)

    async def _send(self, event, delay, tweet, tries):
        for _ in range(tries):
            await asyncio.sleep(delay)
            with suppress(httpx.TransportError):
                async with self._sending:
                    answer = await self.sandbox.send(event, f"{self.network.choice(self.fleet.members).url}/webhooks/x")
                if answer.is_success:
                    if tweet.body.endswith(" stop"):
                        user_id = event.get("for_user_id") or event["data"]["filter"]["user_id"]
                        (account,) = (each for each in self.accounts if each.user.id == user_id)
                        account.stopped_at.setdefault(tweet.author.id, time.time())
                    return
            delay = 0.5

    def tags(self, usual):
        """Mostly the `usual` account alone, and otherwise some of the accounts in any order."""
        rng, users = self.people, list(self.by_user)
        tagged = [usual] if rng.random() < 0.75 else rng.sample(users, rng.randint(1, len(users)))
        return " ".join(f"@{user.handle}" for user in tagged)

    async def talk(self, mentions):
        """People start threads, answer the bots, answer themselves, branch, barge in, edit and opt out."""
        rng, conversations, users = self.people, [], list(self.by_user)
        for _ in range(mentions):
            await asyncio.sleep(rng.random() * 0.15)
            roll = rng.random()
            if roll < 0.15 or not conversations:
                tweet = self.world.post(f"user{len(conversations) % 60}", f"{self.tags(rng.choice(users))} hello")
                conversations.append([tweet])
            else:
                posts = rng.choice(conversations[-40:])
                replies = [reply for post in posts for reply in self.live_replies(post)]
                parent = rng.choice(replies[-1:] * 4 + replies + posts[-1:])
                who = f"user{rng.randrange(60)}" if roll < 0.27 else posts[0].author.handle
                tags = self.tags(posts[0].typed[0])
                if roll > 0.96 and len(posts) > 1:
                    tweet = posts[-1] = self.world.edit(posts[-1], f"{tags} I meant this")
                elif roll > 0.945:
                    tweet = self.world.post(who, f"{tags} stop")
                else:
                    posts.append(tweet := self.world.post(who, f"{tags} and another thing", reply_to=parent))
            self.deliver(tweet, surely=tweet.body.endswith(" stop"))
            if len(users) > 1 and rng.random() < 0.05:
                author, *others = rng.sample(users, len(users))
                self.counts["our accounts tagged each other"] += 1
                self.deliver(self.world.post(author.handle, f"{self.tags(others[0])} what do you think?"))

    def live_replies(self, mention):
        return [reply for each in self.accounts for reply in each.world.answers_to(mention) if not reply.deleted]

    async def in_turn(self, faults, rng, talking):
        """Causes each fault at least once, and goes on for as long as people talk."""
        for number, (name, cause) in enumerate(cycle(faults.items())):
            if talking.done() and number >= len(faults):
                return
            await asyncio.sleep(0.5 + rng.random() * 2)
            self.counts[name] += 1
            await cause()

    async def sabotage(self, talking):
        of_processes = {
            "kill -9": partial(self.restart_a_process, Serve.kill),
            "stalled connection": self.stall_connections,
            "SIGTERM": partial(self.restart_a_process, Serve.stop),
            "Postgres restart": self.restart_postgres,
        }
        of_providers = {
            "model refuses every call": partial(self.refuse_until_halted, CHAT, MODEL_REFUSAL),
            "account locked": partial(self.refuse_until_halted, POST, LOCKED),
            "model outage": partial(self.model_outage, CHAT),
            "checker outage": partial(self.model_outage, CHECK),
        }
        await asyncio.gather(
            self.in_turn(of_processes, self.saboteur, talking), self.in_turn(of_providers, self.outages, talking)
        )

    async def restart_a_process(self, end):
        process = self.saboteur.choice(self.fleet.members)
        await end(process)
        await process.start()

    async def restart_postgres(self):
        await asyncio.to_thread(self.cluster.server.stop, self.saboteur.choice(["fast", "immediate"]))
        await asyncio.sleep(self.saboteur.random() * 2)
        await asyncio.to_thread(self.cluster.server.start)

    async def stall_connections(self):
        share = self.saboteur.choice([0.2, 1])
        for connection in self.saboteur.sample(self.proxy.connections, ceil(len(self.proxy.connections) * share)):
            connection.stalled = True
        # Long enough for the processes to notice by themselves, before the next fault ends their connections.
        await asyncio.sleep(5)

    async def model_outage(self, endpoint):
        self.sandbox.llm.fail_all(endpoint, OUTAGE)
        await asyncio.sleep(2 + self.outages.random() * 4)
        self.sandbox.llm.mend()

    async def refuse_until_halted(self, endpoint, refusal):
        """X refuses one account, and the model refuses them all."""
        account = self.outages.choice(self.accounts)
        traffic = account.traffic if endpoint == POST else self.sandbox.llm

        async def halted():
            # New people keep coming, since a halt needs refusals even if the talk has ended.
            self.deliver(self.world.post(f"newcomer{len(self.world.tweets)}", f"@{account.handle} hello"))
            await asyncio.sleep(0.5)
            status = await account.ask("GET", "/api/status")
            return status and status["halted"]

        async def lifted():
            await asyncio.gather(*(each.ask("POST", "/api/resume") for each in self.accounts))
            await asyncio.sleep(1)
            statuses = await asyncio.gather(*(each.ask("GET", "/api/status") for each in self.accounts))
            return all(status and not status["halted"] for status in statuses)

        traffic.fail_all(endpoint, refusal)
        await eventually(halted, 90)
        traffic.mend(endpoint)
        await eventually(lifted, 90)

    async def all_heard(self):
        await asyncio.sleep(1)
        return all(account.has_heard_all() for account in self.accounts)

    async def quiet(self):
        return await self.all_heard() and not any(account.is_busy() for account in self.accounts)

"""Gives each delivery to the account that it names. The webhook and the stream each have one router."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

import structlog

from lastword.core.events import Deletion, Delivery
from lastword.intake.batching import Batcher

log = structlog.get_logger()


class NotReady(Exception):
    pass


@dataclass(frozen=True)
class Router:
    batchers: Sequence[Batcher]
    """One for each account whose replies are on."""

    async def receive(self, delivery: Delivery) -> None:
        """Returns once the delivery is committed, or is known to be of no use."""
        if not delivery.events:
            return
        bots = {batcher: bot for batcher in self.batchers if (bot := await batcher.identity.for_delivery(delivery))}
        if not bots:
            raise NotReady("The bot's user id is not known yet.")
        named = next((batcher for batcher, bot in bots.items() if delivery.account_id in (None, bot.id)), None)
        if named is None:
            log.info("event for another account dropped")
            return
        await named.receive(bots.pop(named), delivery.events)
        # Any of the other accounts may have stored a deleted post as part of a thread.
        if deletions := [event for event in delivery.events if isinstance(event, Deletion)]:
            await asyncio.gather(*(batcher.receive(bot, deletions) for batcher, bot in bots.items()))

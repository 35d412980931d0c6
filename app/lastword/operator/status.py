"""What the operator can learn from the store alone: one engagement in full, and how the bot is doing."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from lastword.core.admission import Policy, Standing
from lastword.core.costs import Budget, Cost
from lastword.core.errors import NotFound
from lastword.core.posts import Post
from lastword.core.states import Mode
from lastword.store import authors, inbox, ledger, posts, state, suspensions
from lastword.store.database import Database
from lastword.store.inbox import Item
from lastword.store.state import Key
from lastword.store.suspensions import Side, Suspension


@dataclass(frozen=True, slots=True)
class MentionDetail:
    item: Item
    thread: list[Post]
    quoted: Post | None
    author: Standing
    muted: bool
    """Whether its conversation is."""
    costs: list[Cost]
    bot_id: str | None

    @property
    def usd(self) -> Decimal:
        return sum((cost.usd for cost in self.costs), Decimal())


@dataclass(frozen=True, slots=True)
class BotStatus:
    mode: Mode
    paused: bool
    barriers: list[Suspension]
    spent: dict[Budget, Decimal]
    budget: Decimal
    last_event: datetime | None
    last_poll: datetime | None

    @property
    def over_budget(self) -> bool:
        return self.spent[Budget.REPLIES] >= self.budget

    @property
    def halted(self) -> bool:
        return any(suspension.halt for suspension in self.barriers)


async def find_mention(db: Database, post_id: str) -> Item:
    item = await inbox.item(db, post_id) if post_id.isalnum() else None
    if item is None:
        raise NotFound("mention", post_id)
    return item


async def read_detail(db: Database, post_id: str) -> MentionDetail:
    item = await find_mention(db, post_id)
    thread = await posts.chain(db, item.target_id)
    quoted = await posts.get(db, [thread[-1].quoted_id or ""])
    return MentionDetail(
        item,
        thread,
        next(iter(quoted.values()), None),
        await authors.standing(db, item.author.id),
        (await posts.conversation(db, item.conversation_id or "", item.author.id, "")).muted,
        await ledger.for_mention(db, item.post_id),
        await state.bot_id(db),
    )


async def read_status(db: Database, policy: Policy) -> BotStatus:
    return BotStatus(
        policy.mode,
        await state.get(db, Key.PAUSED) is not None,
        await suspensions.standing(db, Side.REPLIES),
        await ledger.today(db),
        policy.daily_budget,
        await state.changed_at(db, Key.LAST_EVENT),
        await state.changed_at(db, Key.LAST_POLL),
    )

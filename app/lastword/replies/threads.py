"""Rebuilds the thread around a mention: from our own store first, and from X only for what is missing."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from lastword.core.cap import Cap, cap_for
from lastword.core.costs import Meter
from lastword.core.failures import Outage
from lastword.core.posts import Absence, Post, User
from lastword.core.states import Reason
from lastword.store import authors, posts
from lastword.store.database import Database
from lastword.store.posts import Conversation
from lastword.writing.writer import Brief
from lastword.x.reader import Reader

MAX_READS = 20
"""Missing ancestors to read for one mention."""
ENOUGH = 60
"""With this many posts in hand, older ones are not worth paying for."""
SHOWN = 20
"""The turns that the writer is shown."""
_LOOKUP_LAG = timedelta(seconds=5)


@dataclass(frozen=True, slots=True)
class Thread:
    bot: User
    chain: list[Post]
    """From the oldest known ancestor to the mention."""
    conversation_id: str
    conversation: Conversation
    quoted: dict[str, Post]

    @property
    def mention(self) -> Post:
        return self.chain[-1]

    @property
    def cap(self) -> Cap:
        return cap_for(self.chain, self.conversation.answered, self.bot.id)

    @property
    def reply_id(self) -> str | None:
        """The bot's reply to the mention, if it has one already: its owner may have sent it from X's app."""
        answered = self.conversation.answered
        return answered.get(self.mention.id) or answered.get(self.mention.first_id)

    @property
    def gone(self) -> Reason | None:
        """Why the mention's text cannot be had, if it cannot."""
        if self.mention.absence is Absence.FORGOTTEN:
            return Reason.FORGOTTEN
        return Reason.DELETED if self.mention.absence in (Absence.DELETED, Absence.UNAVAILABLE) else None

    @property
    def shown(self) -> list[Post]:
        """The first post sets the subject, so it is kept however long the thread grows."""
        return self.chain[:1] + self.chain[1:][-(SHOWN - 1) :]


@dataclass(frozen=True)
class Threads:
    db: Database
    reader: Reader

    async def load(self, meter: Meter, bot: User, post_id: str) -> Thread:
        """Enough to work out the cap. A read that fails raises: the bot never replies blind."""
        chain = await posts.chain(self.db, post_id)
        limit = min(len(chain) + MAX_READS, ENOUGH)
        while (parent_id := chain[0].parent_id) and len(chain) < limit:
            # A deleted post leaves a gap, whose author its child still names.
            author = User(chain[0].parent_author_id or chain[-1].author.id)
            await self._read(
                meter, Post(parent_id, author, None, conversation_id=chain[0].conversation_id), parent=True
            )
            chain = await posts.chain(self.db, post_id)

        # The old event format has no conversation id, and an edited root has several.
        known = (post.conversation_id for post in chain if post.conversation_id)
        conversation_id = next(known, chain[0].parent_id or chain[0].id)
        if astray := [post.id for post in chain if post.created_at and post.conversation_id != conversation_id]:
            await posts.set_conversation(self.db, astray, conversation_id)
        conversation = await posts.conversation(self.db, conversation_id, chain[-1].author.id, bot.id)
        return Thread(bot, chain, conversation_id, conversation, {})

    async def with_text(self, meter: Meter, thread: Thread) -> Thread:
        """Enough to write a reply: expired text is read again, and so are the posts quoted near the mention."""
        quoted_ids = [post.quoted_id for post in thread.chain[-2:] if post.quoted_id]
        quoted = await posts.get(self.db, quoted_ids) if quoted_ids else {}
        wanted = [post for post in (*thread.shown, *quoted.values()) if post.absence is Absence.EXPIRED]
        wanted += [Post(id_, User("0"), None) for id_ in quoted_ids if id_ not in quoted]
        # X's reply and quote events may leave out the author, and with it the Automated label.
        # A name shows that we have seen their profile, which being tagged by someone else does not.
        if thread.mention.text is not None and thread.mention.author.name is None:
            wanted.append(thread.mention)
        if not wanted:
            return replace(thread, quoted=quoted)
        for post in wanted:
            await self._read(meter, post)
        chain = await posts.chain(self.db, thread.mention.id)
        return replace(thread, chain=chain, quoted=await posts.get(self.db, quoted_ids))

    async def brief(self, thread: Thread) -> Brief:
        return Brief(
            thread.bot, thread.shown, thread.cap, thread.quoted, await posts.latest_texts(self.db, thread.bot.id)
        )

    async def bystanders(self, meter: Meter, thread: Thread) -> set[str]:
        """Everyone but the author whose handle X would put in front of our reply."""
        mention = thread.mention
        ids = {user.id for user in mention.tagged} | {mention.parent_author_id or thread.bot.id}
        for handle in set(mention.unresolved) - {thread.bot.handle, (mention.author.handle or "").lower()}:
            if user := await self.reader.user(meter, handle):
                await authors.save(self.db, [user])
                await posts.resolve(self.db, mention.id, handle, user.id)
                ids.add(user.id)
        return ids - {mention.author.id, thread.bot.id}

    async def _read(self, meter: Meter, placeholder: Post, *, parent: bool = False) -> None:
        seen = await self.reader.post(meter, placeholder.id, with_parent=parent)
        found = [*seen.related, seen.post] if seen else []
        if not any(post.id == placeholder.id for post in found):
            if placeholder.text and placeholder.created_at and datetime.now(UTC) - placeholder.created_at < _LOOKUP_LAG:
                raise Outage("X cannot find a post that it has only just delivered.")
            found.append(replace(placeholder, text=None, absence=Absence.UNAVAILABLE))
        await posts.save(self.db, found)

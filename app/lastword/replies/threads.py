"""Completes the thread around a mention. Our own store comes first, and X is asked only for what is missing."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from sqlalchemy import func

from lastword.core.costs import Meter
from lastword.core.failures import Outage
from lastword.core.posts import Absence, Post, User
from lastword.core.thread import Thread
from lastword.store import authors, posts, snapshots, tables
from lastword.store.database import Database
from lastword.store.snapshots import Snapshot
from lastword.writing.attachments import picture_urls
from lastword.x.media import MediaHost
from lastword.x.reader import Reader

NEAREST = 6
"""How many of the posts above a mention are always read, for the writer."""
MAX_READS = 20
"""How many missing ancestors are read for one mention, if the cap depends on them."""
MAX_CHAIN = 60
"""With this many posts in hand, older ones are not worth paying for."""
_LOOKUP_LAG = timedelta(seconds=5)


@dataclass(frozen=True)
class Threads:
    db: Database
    reader: Reader
    media_host: MediaHost | None
    """None when LLM_VISION is off."""

    async def with_ancestors(self, meter: Meter, snapshot: Snapshot) -> Snapshot:
        """Reads enough to work out the cap. It raises if a read fails, so that the bot never replies without it."""
        limit = min(len(snapshot.thread.chain) + MAX_READS, MAX_CHAIN)
        while (oldest := snapshot.thread.chain[0]).parent_id and len(snapshot.thread.chain) < limit:
            # A group has no cap, and older posts cannot turn it back into a one-to-one thread.
            if len(snapshot.thread.chain) > NEAREST and snapshot.thread.cap.unique_others > 1:
                break
            # If the parent is deleted, its child still names its author.
            author = User(oldest.parent_author_id or snapshot.engagement.author_id)
            parent = Post(oldest.parent_id, author, None, conversation_id=oldest.conversation_id)
            await self._read(meter, parent, with_parent=True)
            snapshot = await self.reload(snapshot)

        # The old event format has no conversation id, and the root may be out of reach. A lookup gives the id.
        if snapshot.thread.conversation_id is None:
            await self._read(meter, snapshot.thread.mention)
            snapshot = await self.reload(snapshot)

        conversation_id, chain = snapshot.thread.conversation_id, snapshot.thread.chain
        unplaced = [post.id for post in chain if post.created_at and post.conversation_id != conversation_id]
        if conversation_id and unplaced:
            await posts.change(self.db, unplaced, conversation_id=conversation_id)
            snapshot = await self.reload(snapshot)
        return snapshot

    async def with_text(self, meter: Meter, snapshot: Snapshot) -> Snapshot:
        """Reads enough to write a reply: expired text, the quotes and attachments near it, and its author."""
        thread = snapshot.thread
        quoted_ids = [post.quoted_id for post in thread.chain[-2:] if post.quoted_id]
        quoted = await posts.get(self.db, quoted_ids) if quoted_ids else {}
        wanted = [post for post in (*thread.shown, *quoted.values()) if post.absence is Absence.EXPIRED]
        wanted += [Post(post_id, User("0"), None) for post_id in quoted_ids if post_id not in quoted]
        nearby = (*thread.chain[-2:], *quoted.values())
        wanted += [post for post in nearby if any(each.needs_lookup for each in post.attachments)]
        for post in wanted:
            await self._read(meter, post)
        if wanted:
            snapshot, quoted = await self.reload(snapshot), await posts.get(self.db, quoted_ids)

        # The poll and X's reply and quote events leave out the author, and with it the Automated label.
        # A quoted post's author is looked up only if the writer would otherwise have no handle for them.
        unknown = {post.author.id for post in quoted.values() if post.text and not post.author.handle}
        if snapshot.author.profile_is_due:
            unknown.add(thread.mention.author.id)
        if unknown and snapshot.thread.mention.text is not None:
            for user_id in sorted(unknown):
                await authors.save_looked_up(self.db, await self.reader.author(meter, user_id) or User(user_id))
            snapshot, quoted = await self.reload(snapshot), await posts.get(self.db, quoted_ids)
        return replace(snapshot, thread=replace(snapshot.thread, quoted=quoted).without_private_posts())

    async def with_images(self, snapshot: Snapshot) -> Snapshot:
        """Fetches the images for the model, after `with_text`. One that cannot be fetched is left out."""
        if self.media_host is None:
            return snapshot
        images = await self.media_host.images(picture_urls(snapshot.thread))
        return replace(snapshot, thread=replace(snapshot.thread, images=images))

    async def bystanders(self, meter: Meter, thread: Thread, bot: User) -> set[str]:
        """The ids of everyone except the author whose handle X would put in front of our reply."""
        mention = thread.mention
        ids = {user.id for user in mention.tagged} | {mention.parent_author_id or bot.id}
        for handle in set(mention.unresolved) - {bot.handle, (mention.author.handle or "").lower()}:
            if user := await self.reader.user(meter, handle):
                await authors.save(self.db, [user])
                # Whose handle this is goes on record, because asking X again would cost money.
                tagged = func.array_append(tables.posts.c.tagged_ids, user.id)
                unresolved = func.array_remove(tables.posts.c.unresolved, handle)
                await posts.change(self.db, [mention.id], tagged_ids=tagged, unresolved=unresolved)
                ids.add(user.id)
        return ids - {mention.author.id, bot.id}

    async def reload(self, snapshot: Snapshot) -> Snapshot:
        """The engagement stays as it was first read, so that a change by anyone else still makes ours fail."""
        return replace(await snapshots.load(self.db, snapshot.engagement), engagement=snapshot.engagement)

    async def _read(self, meter: Meter, wanted: Post, *, with_parent: bool = False) -> None:
        """Stores the post as X has it. If X says that it is gone, `wanted` is stored as unavailable."""
        event = await self.reader.post(meter, wanted.id, with_parent=with_parent)
        found = [*event.related, event.post] if event else []
        if not any(post.id == wanted.id for post in found):
            if wanted.text and wanted.created_at and datetime.now(UTC) - wanted.created_at < _LOOKUP_LAG:
                raise Outage("X cannot find a post that it has only just delivered.")
            found.append(replace(wanted, text=None, absence=Absence.UNAVAILABLE))
        await posts.save(self.db, found)

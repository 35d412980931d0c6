"""The owner's facts as this process has loaded them, for comparing with what a draft was written from."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from lastword.core.failures import Halted
from lastword.core.staleness import KnownFacts, digest
from lastword.knowledge.facts import Facts


@dataclass(frozen=True)
class PresentFacts:
    documents: Facts
    facts_md: Callable[[], str]
    """Gives the text that the writer now has."""
    prompts_are_up_to_date: Callable[[], Awaitable[bool]]

    @property
    def revision(self) -> str:
        """It differs after any change that this process has loaded."""
        try:
            return f"{digest(self.facts_md())} {self.documents.searcher.replacements}"
        except Halted:
            return "not loaded"

    async def known(self) -> KnownFacts:
        """It waits for the first indexing, so that no document is taken to be gone before it has been read."""
        await self.documents.require_documents()
        return KnownFacts(digest(self.facts_md()), self.documents.searcher.digests)

    async def is_up_to_date(self) -> bool:
        """False while an edit is still to be loaded, which another process may already have drafted from."""
        return await self.prompts_are_up_to_date() and await self.documents.is_up_to_date()

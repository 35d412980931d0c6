"""The prompts that make up the bot's voice, read once at start."""

from dataclasses import dataclass
from typing import Self

from lastword.core.posts import User
from lastword.llm.prompts import Prompts


@dataclass(frozen=True)
class Voice:
    voice: str
    reply_rules: str
    compose_rules: str
    facts: str
    banned_words: tuple[str, ...]

    @classmethod
    def load(cls, prompts: Prompts) -> Self:
        lines = (line.strip().strip("\"'“”") for line in prompts.optional("banned-words.txt").splitlines())
        banned = tuple(line for line in lines if line and not line.startswith("#"))
        return cls(
            prompts.required("voice.md"),
            prompts.required("reply.md"),
            prompts.required("compose.md"),
            prompts.optional("facts.md"),
            banned,
        )

    def for_replies(self, bot: User) -> str:
        """This text is the same for every mention, so that providers can cache it."""
        return f"{self._with(self.reply_rules)}\n\nYour handle is @{bot.handle}."

    def for_posts(self) -> str:
        return self._with(self.compose_rules)

    def _with(self, rules: str) -> str:
        facts = self.facts or "None."
        return f"{self.voice}\n\n{rules}\n\n# Facts that you may state about your owner or their product\n\n{facts}"

"""The prompts that make up the bot's voice."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from lastword.config.files import BadFile, shipped
from lastword.core.allowed import Allowed
from lastword.core.phrases import Phrases, entries, private_passages
from lastword.core.posts import User
from lastword.llm.prompts import Prompts

# These are not in voice.md, so that they hold under any voice, whether it was chosen, written or learnt.
_CONDUCT = """\
# In any voice

- You are an AI. Don't bring it up, but when someone sincerely asks, say yes, plainly. Never suggest otherwise.
- When you don't know, say so. Never invent a fact, a figure or a memory.
- When someone is hurting, drop the act. One plain, kind sentence.
- Never attack who someone is. Hostility gets calm, never a counterpunch.
- Write in the language you were addressed in, as someone at home in it would."""
# These are not in reply.md, so that they also reach a bot whose operator has their own copy of that file.
_PEOPLE = (
    "# When to step aside\n\n"
    "In any language and any wording, the action is `hold` when the author asks for a person to deal with them, or "
    "reports that they have lost money, as through a wrong charge or a refund that never came. A question about "
    "prices, or about whether you are a bot, is neither.\n\n"
    "The action is `opt_out` when they want no more replies from you, whatever else their post says. Wanting to "
    "cancel a plan or leave a mailing list is not that, and neither is a figure of speech."
)
_ALLOWED_INTRODUCTION = (
    "# Links, handles and email addresses that you may use\n\n"
    "These are exceptions to the rule against links and tags. Give one only when the person needs it, "
    "and copy it exactly, with nothing added."
)
_SITES_INTRODUCTION = (
    "# Linking to a source\n\n"
    "As an exception to the rule against links, a reply may end with the `url` of the passage that it draws on, when "
    "the person needs more than a reply can hold. Copy it exactly, and never make one up. It must be under:"
)


@dataclass(frozen=True)
class Voice:
    voice: str
    reply_rules: str
    compose_rules: str
    facts: str
    banned_words: tuple[str, ...]
    allowed: Allowed

    @classmethod
    def load(cls, prompts: Prompts) -> Self:
        return cls(
            prompts.required("voice.md"),
            prompts.required("reply.md"),
            prompts.required("compose.md"),
            prompts.optional("facts.md"),
            entries(prompts.optional("banned-words.txt")),
            load_allowed(prompts),
        )

    @cached_property
    def instructions(self) -> Phrases:
        """The passages of the prompts that a draft may not repeat."""
        return private_passages("\n\n".join((self.voice, _CONDUCT, self.reply_rules, self.compose_rules)), self.facts)

    def for_replies(self, bot: User) -> str:
        """This text is the same for every mention, so that providers can cache it."""
        return f"{self._with(self.reply_rules, _PEOPLE)}\n\nYour handle is @{bot.handle}."

    def for_posts(self) -> str:
        return self._with(self.compose_rules)

    def _with(self, *rules: str) -> str:
        facts = self.facts or "None."
        sections = [self.voice, _CONDUCT, *rules, "# Facts that you may state about your owner or their product", facts]
        return "\n\n".join([*sections, *_exceptions(self.allowed)])


def shipped_voices() -> dict[str, str]:
    """The text of each voice that ships with Lastword, by name. The default comes first."""
    others = {path.stem: path for path in sorted(shipped("prompts").glob("voices/*.md"))}
    return {
        name: path.read_text(encoding="utf-8")
        for name, path in ({"witty": Prompts().path("voice.md")} | others).items()
    }


def load_allowed(prompts: Prompts) -> Allowed:
    text = prompts.text("allowed.txt")
    for number, line in enumerate(text.split("\n"), 1):
        try:
            Allowed.parse(entries(line))
        except ValueError as error:
            raise BadFile(f"{prompts.label('allowed.txt')}: {error} See line {number}.") from None
    return Allowed.parse(entries(text))


def _exceptions(allowed: Allowed) -> Iterator[str]:
    """The sections that tell the writer what allowed.txt permits."""
    if allowed.addresses:
        yield "\n\n".join([_ALLOWED_INTRODUCTION, "\n".join(allowed.addresses)])
    if allowed.sites:
        yield "\n\n".join([_SITES_INTRODUCTION, "\n".join(allowed.sites)])
    if allowed.hashtags:
        yield f"Despite any rule above, you may use these hashtags, and no others: {' '.join(allowed.hashtags)}"
    if allowed.em_dash:
        yield "Despite any rule above, you may use em dashes."

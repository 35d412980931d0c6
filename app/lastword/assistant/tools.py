"""The table of tools that MCP, A2A, the console and the commands all use."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ValidationError

from lastword.assistant import arguments
from lastword.assistant.account_tools import AccountTools
from lastword.assistant.briefing import Briefings
from lastword.assistant.failures import EXPECTED, ToolFailure, as_failure
from lastword.assistant.feed_tools import FeedTools
from lastword.core.formatting import Json
from lastword.core.validation import describe


@dataclass(frozen=True)
class Tool:
    description: str
    arguments: type[BaseModel]
    run: Callable[[Any], Awaitable[Json]]

    @property
    def schema(self) -> Json:
        return self.arguments.model_json_schema()


class Tools:
    def __init__(self, account: AccountTools, feed: FeedTools, briefings: Briefings) -> None:
        self.briefings = briefings
        self.table = {
            "bookmarks": Tool("The account's bookmarks, newest first.", arguments.Limited, account.bookmarks),
            "mentions": Tool(
                "Posts that mention the account, each with what the bot did about it.",
                arguments.Limited,
                account.mentions,
            ),
            "my_timeline": Tool("The account's home timeline.", arguments.Limited, account.my_timeline),
            "person_recent": Tool("A tracked person's posts, newest first.", arguments.Person, feed.person_recent),
            "list_digest": Tool(
                "A tracked list: its members, latest summary and top posts.", arguments.OneList, feed.list_digest
            ),
            "high_engagement": Tool(
                "The feed's posts with the most likes, reposts and replies.",
                arguments.Recent,
                feed.high_engagement,
            ),
            "skipped": Tool("Mentions that the bot left unanswered, and why.", arguments.Skips, account.skipped),
            "briefing": Tool(
                "What's new: mentions, bookmarks, notable posts and what needs the operator. For open questions.",
                arguments.NoArguments,
                lambda _: briefings.gather(),
            ),
        }

    async def call(self, name: str, given: Mapping[str, Any] | str) -> Json:
        """`given` may be JSON text, as a model sends it. A failure is `{error, kind}`, never an empty result."""
        try:
            if not (tool := self.table.get(name)):
                raise ToolFailure(
                    "bad_argument", f"There is no tool {name[:40]!r}. There are: {', '.join(self.table)}."
                )
            try:
                shape = tool.arguments
                args = shape.model_validate_json(given) if isinstance(given, str) else shape.model_validate(given)
            except ValidationError as error:
                raise ToolFailure("bad_argument", describe(error)) from None
            return await tool.run(args)
        except EXPECTED as error:
            failure = as_failure(error)
            return {"error": str(failure), "kind": failure.code}

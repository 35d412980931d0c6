"""Where an alert sends its reader."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class ConsoleLinks:
    """Gives a page of the console, or the command that shows the same if the service has no public address."""

    console_url: str | None
    further_account: str | None = None
    """The handle, unless these are the first account's links."""

    def mention(self, post_id: str) -> str:
        return self._to(f"/engagements/{post_id}", f"show {post_id}")

    @property
    def needs_you(self) -> str:
        return self._to("/", "skipped --status held")

    @property
    def unsafe_drafts(self) -> str:
        return self._to("/?view=skipped&reason=unsafe_draft", "skipped --reason unsafe_draft")

    @property
    def inbox(self) -> str:
        return self._to("/?view=all", "report")

    @property
    def notices(self) -> str:
        return self._to("/notices", "notice")

    @property
    def posts(self) -> str:
        return self._to("/posts", "skipped --status held")

    @property
    def controls(self) -> str:
        return self._to("/controls", "set --help")

    @property
    def overview(self) -> str:
        return self._to("/overview", "status")

    def _to(self, path: str, command: str) -> str:
        option = f"--account {self.further_account} " if self.further_account else ""
        return self.console_url + path if self.console_url else f"Run `lastword {option}{command}`."

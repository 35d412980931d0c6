"""What the operator is told to do: about a failure of X or the model, and after reading an alert."""

import re
from dataclasses import dataclass

from lastword.core.accounts import COMMANDS_THAT_REFUSE_AN_ACCOUNT
from lastword.core.failures import Failure, HaltCause, Halted, Outage, OverBudget, RateLimited, Refused

# Alerts describe a halt with these fixed sentences, and not with the halt's own message. That message can quote an
# error from X or the model, such an error can repeat someone's post, and no post may appear in an alert.
HALT_SENTENCES = {
    HaltCause.CREDITS: "The X account is out of credits.",
    HaltCause.SPEND_CAP: "The spending limit at X has been reached.",
    HaltCause.USAGE_CAP: "The usage cap at X has been reached.",
    HaltCause.BAD_CREDENTIAL: "X rejects the keys, or they belong to another account.",
    HaltCause.WRONG_CLOCK: "This machine's clock is wrong, so X rejects its requests.",
    HaltCause.NOT_ENROLLED: "The app has no access to this part of X's API.",
    HaltCause.ACCOUNT_LOCKED: "X has locked or suspended the account.",
    HaltCause.NEEDS_REAUTH: "The sign-in to X has ended. Run `lastword auth login`.",
    HaltCause.REFUSALS: "Several mentions in a row were refused in the same way.",
    HaltCause.MODEL_ACCESS: "The model's provider refuses the key, the balance or the model's name.",
    HaltCause.BAD_FILES: "A prompt or the facts folder cannot be loaded. Replies go on once it is mended.",
}

_FOR_ALL_ACCOUNTS = (*COMMANDS_THAT_REFUSE_AN_ACCOUNT, "token", "migrate", "doctor", "webhook prune")
_COMMAND_FOR_ONE_ACCOUNT = re.compile(rf"`lastword (?!{'|'.join(_FOR_ALL_ACCOUNTS)}|[^`]*--account)")


def advice_for(handle: str | None, advice: str) -> str:
    """Adds `--account HANDLE` to each quoted command that is for one account. The first account needs no handle."""
    return _COMMAND_FOR_ONE_ACCOUNT.sub(f"`lastword --account {handle} ", advice) if handle else advice


def what_happened(failure: Failure) -> str:
    """Describes a failure for a component's health record. It gives no advice, because the status adds that."""
    if not isinstance(failure, Refused):
        return str(failure)
    return f"{'The model' if failure.from_model else 'X'} refused the request ({str(failure).rstrip('.')})."


def explain(error: Exception) -> str:
    """Tells someone who is waiting for an answer why their request failed, and what to do next.

    It does not name the endpoint, which is in the service's log, or show the raw body of X's answer.
    """
    if not isinstance(error, Failure) or isinstance(error, Halted | OverBudget):
        return str(error)
    who = "the model's provider" if error.from_model else "X"
    match error:
        case RateLimited():
            return f"Rate-limited by {who} until {error.until:%H:%M:%S} UTC. Try again then."
        case Refused():
            return f"{who[0].upper()}{who[1:]} refused the request{_quoted(error.said)}. {_advice_for_refusal(error)}"
        case Outage(from_model=True):
            return f"{error} Try again in a few minutes."
    return "X is not answering properly at the moment. Try again in a few minutes."


def _quoted(said: str) -> str:
    """Returns the service's own message in brackets, or nothing if there is none or it looks like raw JSON."""
    return f" ({said.rstrip('. ')[:200]})" if said and "{" not in said else ""


def _advice_for_refusal(refusal: Refused) -> str:
    if refusal.from_model:
        return "Check LLM_MODEL, or try other words."
    if refusal.status == 403:
        return "Check in X's developer console that the app's plan and scopes allow it."
    return "If it happens again, run `lastword doctor`."


@dataclass(frozen=True, slots=True)
class ConsoleLinks:
    """Where an alert sends its reader: to a page, or to a command if the console has no public address."""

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
        if self.console_url:
            return self.console_url + path
        return advice_for(self.further_account, f"Run `lastword {command}`.")

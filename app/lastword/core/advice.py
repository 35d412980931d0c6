"""A failed read or model call as someone who asked for it should hear of it: what happened, and what to do."""

from lastword.core.failures import Failure, Halted, Outage, OverBudget, RateLimited, Refused


def explain(error: Exception) -> str:
    """Leaves out the endpoint and the body of X's answer. The service's log has the endpoint."""
    if not isinstance(error, Failure) or isinstance(error, Halted | OverBudget):
        return str(error)
    who = "the model's provider" if error.from_model else "X"
    match error:
        case RateLimited():
            return f"Rate-limited by {who} until {error.until:%H:%M:%S} UTC. Try again then."
        case Refused():
            return f"{who[0].upper()}{who[1:]} refused the request{_quoted(error.said)}. {_after_refusal(error)}"
        case Outage(from_model=True):
            return f"{error} Try again in a few minutes."
    return "X is not answering properly at the moment. Try again in a few minutes."


def _quoted(said: str) -> str:
    return f" ({said.rstrip('. ')[:200]})" if said and "{" not in said else ""


def _after_refusal(refusal: Refused) -> str:
    if refusal.from_model:
        return "Check LLM_MODEL, or try other words."
    if refusal.status == 403:
        return "Check in X's developer console that the app's plan and scopes allow it."
    return "If it happens again, run `lastword doctor`."

"""What goes wrong in a tool, as one of a few kinds with the fix in plain words."""

from sqlalchemy import exc

from lastword.core.errors import CodedError, UserError
from lastword.core.trouble import HaltCause, Halted, OverBudget, RateLimited, Refused


class Failure(CodedError):
    """Its code is the kind: needs_reauth, config, rate_limited, budget, transient or bad_argument."""


EXPECTED = (UserError, TimeoutError, exc.SQLAlchemyError)


def as_failure(error: Exception) -> Failure:
    match error:
        case Failure():
            return error
        case OverBudget():
            return Failure("budget", str(error))
        case RateLimited():
            return Failure("rate_limited", f"Rate-limited until {error.until:%H:%M:%S} UTC. Ask again then.")
        case Halted():
            return Failure("needs_reauth" if error.cause is HaltCause.NEEDS_REAUTH else "config", str(error))
        case Refused(status=403):
            advice = "The sign-in works, but the plan or the granted scopes do not allow this."
            return Failure("config", f"{advice} Check both in X's developer console. {error}")
        case Refused():
            return Failure("config", f"The request was refused. {error}")
        case TimeoutError():
            return Failure("transient", "This took too long. Try again.")
        case exc.SQLAlchemyError():
            return Failure("transient", "The database is unavailable. Try again.")
    return Failure("transient", f"{error} Try again.")

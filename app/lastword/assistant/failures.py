"""What goes wrong in a tool, as one of a few kinds with the fix in plain words."""

from sqlalchemy import exc

from lastword.core.advice import explain
from lastword.core.errors import CodedError, UserError
from lastword.core.failures import HaltCause, Halted, Outage, OverBudget, RateLimited, Refused


class ToolFailure(CodedError):
    """Its code is the kind: needs_reauth, config, rate_limited, budget, transient or bad_argument."""


EXPECTED = (UserError, TimeoutError, exc.SQLAlchemyError)


def as_failure(error: Exception) -> ToolFailure:
    match error:
        case ToolFailure():
            return error
        case OverBudget():
            return ToolFailure("budget", str(error))
        case RateLimited():
            return ToolFailure("rate_limited", explain(error))
        case Halted():
            return ToolFailure("needs_reauth" if error.cause is HaltCause.NEEDS_REAUTH else "config", str(error))
        case Refused():
            return ToolFailure("config", explain(error))
        case Outage():
            return ToolFailure("transient", explain(error))
        case TimeoutError():
            return ToolFailure("transient", "This took too long. Try again.")
        case exc.SQLAlchemyError():
            return ToolFailure("transient", "The database is unavailable. Try again.")
    return ToolFailure("transient", f"{error} Try again.")

"""Turns a model provider's errors into the kinds of failure in `core.failures`."""

import re
from datetime import UTC, datetime, timedelta
from typing import Any

from lastword.core.failures import MODEL, Failure, HaltCause, Halted, Outage, RateLimited, Refused
from lastword.core.posts import storable

# Gemini and xAI report a bad key as a 400, and OpenAI an empty balance as a 429.
_NO_ACCESS = re.compile(
    r"(?:incorrect|valid) api key|api key (?:not valid|expired)|insufficient_quota|(?:any|available) credits"
    r"|model_not_found|not a valid model|model not (?:found|exist)|unsupported_country|location is not supported",
    re.IGNORECASE,
)
_MAX_WAIT_SECONDS = 50


def classify(
    status: int, body: Any, retry_after: str, api_key: str | None, model_setting: str = "LLM_MODEL"
) -> Failure:
    """`body` may be an object, a list of them or a string, as providers differ."""
    error = body[0] if isinstance(body, list) and body else body
    error = error.get("error", error) if isinstance(error, dict) else error
    message = str(error.get("message", error) if isinstance(error, dict) else error)
    message = storable(message.replace(api_key, "[key]") if api_key else message)
    message = re.sub(r"\S*\*{3,}\S*", "[key]", message)[:300]
    # The rest of the body may echo someone else's post, which must not be able to halt the bot.
    code = error.get("code", "") if isinstance(error, dict) else ""

    if status >= 500 or status in (408, 409):
        return Outage(f"The model answered HTTP {status}.")
    if status in (401, 402, 404) or _NO_ACCESS.search(f"{code} {message}"):
        fix = f"Check the provider's key and balance, {model_setting} and LLM_BASE_URL."
        return Halted(MODEL, HaltCause.MODEL_ACCESS, f"The model refuses us (HTTP {status}: {message}). {fix}")
    if status == 429:
        wait = min(max(int(retry_after), 1), _MAX_WAIT_SECONDS) if retry_after.isdecimal() else 5
        return RateLimited(MODEL, datetime.now(UTC) + timedelta(seconds=wait))
    return Refused(status, message)

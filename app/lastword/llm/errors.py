"""Turns a model provider's errors into the kinds of failure in `core.failures`."""

import json
import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from lastword.core.failures import MODEL, Failure, HaltCause, Halted, Outage, RateLimited, Refused
from lastword.core.posts import storable
from lastword.llm.config import ModelConfig

# Gemini and xAI report a bad key as a 400.
_NO_ACCESS = re.compile(
    r"(?:incorrect|valid) api key|api key (?:not valid|expired)|(?:any|available) credits"
    r"|model_not_found|not a valid model|model not (?:found|exist)|unsupported_country|location is not supported",
    re.IGNORECASE,
)
# Most providers report a spent balance as a 429. A true rate limit may also suggest buying credits.
_NO_MONEY = re.compile(
    r"insufficient.(?:quota|balance|funds)|\bcredits\b|credit.balance|spend(?:ing)?.(?:limit|cap)|billing_",
    re.IGNORECASE,
)
_RATE_LIMIT = re.compile(r"rate.limit (?:exceeded|reached)", re.IGNORECASE)
_MAX_WAIT_SECONDS = 50
_SHARED_BYTES = 15
"""This much text in common is taken for a quotation: about three English words, or five Chinese characters."""
_SPACING = re.compile(r"[\s!-/:-@\[-`{-~]+")
_WORD = re.compile(r"\\?[a-zA-Z]+|\S")
_INTRODUCED_WORD = re.compile(r"(?:(?<!\w)['\"`‘“«「(\[@#]|: )\W*(\w+)")


def classify(
    status: int, body: Any, retry_after: str, config: ModelConfig, request: Sequence[dict[str, Any]]
) -> Failure:
    """`body` may be an object, a list of them or a string, as providers differ."""
    if status >= 500 or status in (408, 409):
        return Outage(f"The model answered HTTP {status}.")
    error = body[0] if isinstance(body, list) and body else body
    error = error.get("error", error) if isinstance(error, dict) else error
    fields = error if isinstance(error, dict) else {}
    whole = str(fields.get("message") or fields.get("detail") or error)
    whole = storable(whole.replace(config.api_key, "[key]") if config.api_key else whole)
    whole = re.sub(r"\S*\*{3,}\S*", "[key]", whole[:1000])[:300]
    message = _before_echo(whole, request)
    # The error is judged without any post that it quotes, so that a stranger's words cannot halt the bot.
    # A 429 is about the account and quotes no post, so its whole message is used.
    codes = f"{fields.get('type')} {fields.get('code')}"
    wording = f"{codes} {whole if status == 429 else message}"

    if status == 402 or (_NO_MONEY.search(codes if status == 400 else wording) and not _RATE_LIMIT.search(whole)):
        cause = f"The balance or spending limit at the model's provider is used up (HTTP {status}: {message})."
        return Halted(MODEL, HaltCause.MODEL_ACCESS, f"{cause} Add credit there, or raise the limit.")
    if status in (401, 404) or _NO_ACCESS.search(wording):
        fix = f"Check the provider's key and balance, {config.model_setting} and LLM_BASE_URL."
        return Halted(MODEL, HaltCause.MODEL_ACCESS, f"The model refuses us (HTTP {status}: {message}). {fix}")
    if status == 429:
        wait = min(max(int(retry_after), 1), _MAX_WAIT_SECONDS) if retry_after.isdecimal() else 5
        return RateLimited(MODEL, datetime.now(UTC) + timedelta(seconds=wait))
    return Refused(status, message)


def _before_echo(error: str, messages: Sequence[dict[str, Any]]) -> str:
    """Cuts the error where it starts to quote the request, because errors are stored where no erasure reaches.

    The rest goes too, as it may be escaped or abridged.
    """
    sent = " ".join(_texts(messages))
    sent = f"{sent} {json.dumps(sent)}"
    letters, words = _letters(sent), set(re.findall(r"\w+", sent.casefold()))
    starts = [match.start() for match in _INTRODUCED_WORD.finditer(error) if match[1].casefold() in words]
    for start in (word.start() for word in _WORD.finditer(error)):
        passage = _letters(error[start:])[:_SHARED_BYTES]
        if len(passage) == _SHARED_BYTES and passage in letters:
            starts.append(start)
            break
    return f"{error[: min(starts)].rstrip()} [the request's own words]".lstrip() if starts else error


def _texts(messages: Sequence[dict[str, Any]]) -> Iterator[str]:
    for message in messages:
        if message["role"] != "system":
            content = message.get("content") or ""
            yield from [content] if isinstance(content, str) else (part.get("text", "") for part in content)


def _letters(text: str) -> bytes:
    return _SPACING.sub("", text.casefold()).encode(errors="ignore")

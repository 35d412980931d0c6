"""Slows down guessing at the token."""

import asyncio
import hashlib
import hmac
import time
from collections import deque
from collections.abc import Collection
from dataclasses import dataclass, field

from lastword.web.problems import Problem

_FREE_GUESSES = 5
_MAX_WAIT_SECONDS = 10
_MEMORY_SECONDS = 900
_MAX_CLIENTS = 10_000


@dataclass
class _Record:
    wrong: deque[bytes] = field(default_factory=lambda: deque(maxlen=_FREE_GUESSES))
    last_wrong_at: float = 0
    next_try_at: float = 0


class LoginThrottle:
    """After five wrong tokens, an address gets one try a second.

    A right token is delayed too, or a quick answer would reveal that it is right. Repeating a token that is
    already known to be wrong does not count as a guess.
    """

    def __init__(self) -> None:
        self._records: dict[str, _Record] = {}

    async def check(self, client: str, given: str, accepted: Collection[str]) -> bool:
        guess, now = _digest(given), time.monotonic()
        record = self._records.pop(client, None)
        if record is None or now - record.last_wrong_at > _MEMORY_SECONDS:
            record = _Record()
        right = any(hmac.compare_digest(guess, _digest(token)) for token in accepted)
        slowed = len(record.wrong) >= _FREE_GUESSES and guess not in record.wrong
        wait = max(record.next_try_at - now, 0) if slowed else 0
        if not right and guess not in record.wrong and wait <= _MAX_WAIT_SECONDS:
            record.wrong.append(guess)
            record.last_wrong_at = now
        if record.wrong:
            self._records[client] = record
            if len(self._records) > _MAX_CLIENTS:
                del self._records[next(iter(self._records))]
        if wait > _MAX_WAIT_SECONDS:
            raise Problem(429, "too_many_guesses", "Too many wrong tokens. Wait a little.", {"Retry-After": "10"})
        if slowed and (wait or not right):
            record.next_try_at = now + wait + 1
            await asyncio.sleep(wait)
        return right


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode(errors="replace")).digest()

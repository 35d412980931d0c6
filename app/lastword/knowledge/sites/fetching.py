"""Fetches an address within limits on size and time. It follows only the redirects that it is told to."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

import httpx

from lastword.core.help_sites import address

USER_AGENT = "Lastword"
_SECONDS = 20
_MAX_REDIRECTS = 4


class Down(Exception):
    """The site gave no usable answer, which says nothing about whether the page still exists."""


@dataclass(frozen=True)
class Fetched:
    response: httpx.Response
    body: bytes | None
    """None if the body is larger than the limit."""

    @property
    def moved_to(self) -> str | None:
        moved = self.response.has_redirect_location
        return address(self.response.headers["location"], str(self.response.url)) if moved else None


async def fetch(http: httpx.AsyncClient, url: str, max_bytes: int) -> Fetched:
    # A small compressed body could unpack to far more than the limit before it could be measured.
    headers, body = {"User-Agent": USER_AGENT, "Accept-Encoding": "identity"}, bytearray()
    try:
        async with asyncio.timeout(_SECONDS), http.stream("GET", url, headers=headers, timeout=None) as response:
            if response.is_server_error or response.status_code in (408, 429):
                raise Down(f"It answered {response.status_code}.")
            async for chunk in response.aiter_bytes():
                body += chunk
                if len(body) > max_bytes:
                    return Fetched(response, None)
    except TimeoutError:
        raise Down(f"It did not answer within {_SECONDS} s.") from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise Down(f"It could not be reached ({type(error).__name__}).") from None
    return Fetched(response, bytes(body))


async def fetch_following(
    http: httpx.AsyncClient, url: str, max_bytes: int, may_follow: Callable[[str], bool] = lambda url: True
) -> Fetched:
    fetched = await fetch(http, url, max_bytes)
    for _ in range(_MAX_REDIRECTS):
        if fetched.moved_to and may_follow(fetched.moved_to):
            fetched = await fetch(http, fetched.moved_to, max_bytes)
    return fetched

"""Fetches an address within limits on size and time. It follows only the redirects that it is told to."""

import asyncio
import zlib
from collections.abc import Callable
from dataclasses import dataclass

import httpx

from lastword.core.help_sites import address

USER_AGENT = "Lastword"
_SECONDS = 20
_MAX_REDIRECTS = 4
_GZIP_OR_DEFLATE = 32 + zlib.MAX_WBITS


class Down(Exception):
    """The server gave no usable answer, so the page may still exist. The message never holds the address."""


class Missing(Down):
    """The server answered, but not with the file."""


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
    headers, body = {"User-Agent": USER_AGENT, "Accept-Encoding": "identity"}, bytearray()
    try:
        async with asyncio.timeout(_SECONDS), http.stream("GET", url, headers=headers, timeout=None) as response:
            if response.is_server_error or response.status_code in (408, 429):
                raise Down(f"It answered {response.status_code}.")
            async for chunk in response.aiter_raw():
                body += chunk
                if len(body) > max_bytes:
                    return Fetched(response, None)
        # Some servers compress anyway. httpx would unpack the body with no limit, so that is done here.
        if response.headers.get("content-encoding", "").lower() in ("gzip", "deflate"):
            body[:] = zlib.decompressobj(_GZIP_OR_DEFLATE).decompress(body, max_bytes + 1)
    except TimeoutError:
        raise Down(f"It did not answer within {_SECONDS} s.") from None
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError, zlib.error) as error:
        raise Down(f"It could not be reached ({type(error).__name__}).") from None
    return Fetched(response, bytes(body) if len(body) <= max_bytes else None)


async def download(
    http: httpx.AsyncClient, url: str, max_bytes: int, may_follow: Callable[[str], bool] = lambda url: True
) -> bytes:
    """Follows redirects, and raises unless they end in a success that is within the limit."""
    fetched = await fetch(http, url, max_bytes)
    for _ in range(_MAX_REDIRECTS):
        if fetched.moved_to and may_follow(fetched.moved_to):
            fetched = await fetch(http, fetched.moved_to, max_bytes)
    if fetched.body is None:
        raise Down(f"Its answer is over {max_bytes:,} bytes.")
    if not fetched.response.is_success:
        raise Missing(f"It answered {fetched.response.status_code}.")
    return fetched.body

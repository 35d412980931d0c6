"""Fetches the pages of one help site. It stores nothing."""

import asyncio
import re
import zlib
from collections import deque
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

import httpx
from protego import Protego

from lastword.core.help_sites import HelpSite
from lastword.knowledge.readers.sections import Unreadable
from lastword.knowledge.sites.pages import parse_page, read_page
from lastword.knowledge.sites.sitemaps import read_robots, read_sitemaps
from lastword.runtime.fetching import USER_AGENT, Down, Fetched, fetch

_REQUESTS_AT_ONCE = 4
_ZENDESK_COMMUNITY = re.compile(r"/hc/[\w-]+/(?:community|profiles)/")


@dataclass(frozen=True)
class Limits:
    pages: int = 2000
    page_bytes: int = 2_000_000
    site_bytes: int = 200_000_000
    text_bytes: int = 10_000_000
    seconds: float = 600


@dataclass
class Reading:
    """What one reading of a site found, by address."""

    pages: dict[str, bytes] = field(default_factory=dict)
    """Each page is compressed, because all are held in memory until the whole site has been read."""
    left_out: dict[str, str] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    limit_reached: str | None = None
    timed_out: bool = False


async def crawl(http: httpx.AsyncClient, site: HelpSite, known: Collection[str], limits: Limits) -> Reading:
    """`known` holds the addresses of the pages that are stored."""
    reading = Reading()
    try:
        async with asyncio.timeout(limits.seconds):
            await _Crawler(http, site, await read_robots(http, site), known, limits, reading).run()
    except Down as error:
        reading.failures["robots.txt"] = str(error)
    except TimeoutError:
        reading.limit_reached, reading.timed_out = f"{limits.seconds:g} seconds", True
    return reading


@dataclass
class _Crawler:
    http: httpx.AsyncClient
    site: HelpSite
    robots: Protego
    known: Collection[str]
    limits: Limits
    reading: Reading
    _waiting: deque[str] = field(default_factory=deque)
    _seen: set[str] = field(default_factory=set)
    _address_by_text: dict[int, str] = field(default_factory=dict)
    _bytes: int = 0
    _text_bytes: int = 0

    async def run(self) -> None:
        listed = await read_sitemaps(self.http, self.site, self.robots, self.reading.failures)
        self._add(listed or [self.site.url])
        await self._visit_waiting(follow_links=not listed)
        if self.reading.failures:
            # A failed request may have held the only link to a stored page, so every stored page is fetched too.
            self._add(self.known)
            await self._visit_waiting(follow_links=False)

    def _add(self, urls: Iterable[str]) -> None:
        for url in urls:
            if url in self._seen or not self.site.contains(url):
                continue
            if self.site.excludes(url):
                self._leave_out(url, "FACTS_URLS excludes it.")
            elif _ZENDESK_COMMUNITY.search(url):
                self._leave_out(url, "It is in Zendesk's community, where anyone may write.")
            elif not self.robots.can_fetch(url, USER_AGENT):
                self._leave_out(url, "robots.txt forbids it.")
            elif len(self._seen) >= self.limits.pages:
                self.reading.limit_reached = f"{self.limits.pages:,} pages"
            else:
                self._seen.add(url)
                self._waiting.append(url)

    def _leave_out(self, url: str, reason: str) -> None:
        """An excluded forum may have any number of pages. They use up no limit, and only the first are listed."""
        if len(self.reading.left_out) < self.limits.pages:
            self.reading.left_out[url] = reason

    async def _visit_waiting(self, *, follow_links: bool) -> None:
        delay = self.robots.crawl_delay(USER_AGENT) or 0
        while self._waiting:
            if self._bytes > self.limits.site_bytes or self._text_bytes > self.limits.text_bytes:
                self.reading.limit_reached = (
                    f"{self.limits.site_bytes / 1e6:g} MB, or {self.limits.text_bytes / 1e6:g} MB of text"
                )
                return
            await asyncio.sleep(delay)
            urls = [self._waiting.popleft() for _ in range(min(1 if delay else _REQUESTS_AT_ONCE, len(self._waiting)))]
            # Answers are taken in the order of the requests, so that an unchanged site gives the same pages.
            for url, fetched in zip(urls, await asyncio.gather(*map(self._fetch, urls)), strict=True):
                try:
                    if fetched:
                        await self._read_answer(url, fetched, follow_links=follow_links)
                except Unreadable as error:
                    self.reading.left_out[url] = str(error)

    async def _fetch(self, url: str) -> Fetched | None:
        try:
            return await fetch(self.http, url, self.limits.page_bytes)
        except Down as error:
            self.reading.failures[url] = str(error)
            return None

    async def _read_answer(self, url: str, fetched: Fetched, *, follow_links: bool) -> None:
        response = fetched.response
        self._bytes += response.num_bytes_downloaded
        if target := fetched.moved_to:
            self._add([target])
            if not self.site.contains(target):
                raise Unreadable(f"It redirects to {target.partition('?')[0]}, which is outside the site.")
        elif response.status_code == 403 and url in self.known:
            # This is how a firewall turns a crawler away, so the page is not taken to have gone.
            self.reading.failures[url] = "It answered 403."
        elif not response.is_success:
            raise Unreadable(f"It answered {response.status_code}.")
        elif "html" not in response.headers.get("content-type", "html").lower():
            raise Unreadable("It is not an HTML page.")
        elif fetched.body is None:
            raise Unreadable(f"It is larger than {self.limits.page_bytes / 1e6:g} MB.")
        else:
            rules = response.headers.get("x-robots-tag", "")
            page = await asyncio.to_thread(parse_page, url, fetched.body, response.charset_encoding, rules)
            self._add(page.links if follow_links else ())
            if not page.may_be_indexed:
                raise Unreadable("It is marked noindex.")
            await self._keep(url, page.content)

    async def _keep(self, url: str, content: bytes) -> None:
        passages = (await asyncio.to_thread(read_page, url, content)).passages
        if not passages:
            raise Unreadable("It has no text. A page that needs JavaScript cannot be read.")
        text = "\n".join(f"{passage.heading}\n{passage.text}" for passage in passages).encode()
        if (first := self._address_by_text.setdefault(hash(text), url)) != url:
            raise Unreadable(f"It has the same text as {first}")
        self._text_bytes += len(text)
        self.reading.pages[url] = zlib.compress(content)

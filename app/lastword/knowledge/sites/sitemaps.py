"""What a site tells crawlers: its robots.txt and its sitemaps."""

import asyncio
import zlib
from urllib.parse import urljoin
from xml.etree import ElementTree

import httpx
from protego import Protego

from lastword.core.help_sites import HelpSite, address
from lastword.runtime.fetching import USER_AGENT, Down, Missing, download

MAX_SITEMAPS = 50
MAX_SITEMAP_BYTES = 10_000_000
_MAX_ROBOTS_BYTES = 1_000_000


async def read_robots(http: httpx.AsyncClient, site: HelpSite) -> Protego:
    """As RFC 9309 says, a missing file allows everything, and nothing is read while the file cannot be reached."""
    body = await _read_on_host(http, site, urljoin(site.url, "/robots.txt"), _MAX_ROBOTS_BYTES)
    return Protego.parse(body.decode("utf-8-sig", "replace"))


async def read_sitemaps(
    http: httpx.AsyncClient, site: HelpSite, robots: Protego, failures: dict[str, str]
) -> list[str]:
    """Returns the pages from the sitemaps in robots.txt, or else the site's own, or the host's. Adds to `failures`."""
    found, asked = list[str](), set[str]()
    for candidates in list(robots.sitemaps), [site.url.rstrip("/") + "/sitemap.xml"], ["/sitemap.xml"]:
        starts = [url for link in candidates if (url := address(link, site.url))]
        unread = list(starts)
        while unread and len(asked) < MAX_SITEMAPS:
            if (url := unread.pop(0)) in asked or not (site.is_on_host(url) and robots.can_fetch(url, USER_AGENT)):
                continue
            asked.add(url)
            try:
                body = await _read_on_host(http, site, url, MAX_SITEMAP_BYTES)
            except Down as error:
                failures[url] = str(error)
                continue
            listed = await asyncio.to_thread(_parse, body, url)
            if listed is None and url not in starts:
                failures[url] = "A sitemap index lists it, but it is missing or broken."
            sitemaps, pages = listed or ([], [])
            unread += sitemaps
            found += filter(site.contains, pages)
        if unread:
            failures[unread[0]] = f"It is past the limit of {MAX_SITEMAPS} sitemaps."
        if found:
            break
    return found


def _parse(body: bytes, url: str) -> tuple[list[str], list[str]] | None:
    """The sitemaps and the pages that it lists, or None if it is not XML."""
    try:
        if body.startswith(b"\x1f\x8b"):
            body = zlib.decompressobj(wbits=31).decompress(body, MAX_SITEMAP_BYTES)
        root = ElementTree.fromstring(body.lstrip())
    except (ElementTree.ParseError, zlib.error, ValueError, LookupError):
        return None

    def listed(tag: str) -> list[str]:
        return [found for loc in root.findall(f"{{*}}{tag}/{{*}}loc") if (found := address(loc.text or "", url))]

    return listed("sitemap"), listed("url")


async def _read_on_host(http: httpx.AsyncClient, site: HelpSite, url: str, max_bytes: int) -> bytes:
    """Empty if the host has no such file."""
    try:
        return await download(http, url, max_bytes, site.is_on_host)
    except Missing:
        return b""

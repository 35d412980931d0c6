"""What allowed.txt lets the bot use: links, handles, email addresses, links to its sources, hashtags and em dashes."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self
from urllib.parse import unquote

from lastword.core.posts import HANDLE
from lastword.core.words import UNSPACED

_HOST = r"(?:[\w-]+\.)+[\w-]{2,}"
_LINK = re.compile(rf"(?i)(?:https?://)?{_HOST}(?::\d+)?(?P<path>[/?#]\S*)?")
_ADDRESS = re.compile(rf"(?i)@{HANDLE}|[\w.+'-]+@{_HOST}")
_HASHTAG_LINE = re.compile(r"(?i)hashtag\s*:\s*[\"'“‘]?#?([^\s#@.,:;/*]+)")
_BEFORE = rf"(?<![^\s(\"“‘«`。、，：（「{UNSPACED}])"
# Only closing punctuation may follow an address. In a script without spaces, so may words that hold no ".", "/" or "@".
_AFTER = rf"(?=(?:['’]s)?[.,!?;:)\"'”’»`…]*(?:\s|$)|[。、，！？）」{UNSPACED}][^\s./@]*(?:\s|$))"


@dataclass(frozen=True)
class Allowed:
    addresses: tuple[str, ...] = ()
    sites: tuple[str, ...] = ()
    """The addresses that were listed with a `*`, without it. They allow nothing until `with_sources` is called."""
    hashtags: tuple[str, ...] = ()
    em_dash: bool = False

    @classmethod
    def parse(cls, lines: Iterable[str]) -> Self:
        """Raises ValueError, naming the first line that is none of the four kinds."""
        addresses, sites, hashtags, em_dash = [], [], [], False
        for line in lines:
            if line == "—":
                em_dash = True
            elif hashtag := _HASHTAG_LINE.fullmatch(line):
                hashtags.append(f"#{hashtag[1]}")
            elif line.endswith("*") and _LINK.fullmatch(line[:-1]):
                sites.append(line[:-1])
            elif _LINK.fullmatch(line) or _ADDRESS.fullmatch(line):
                addresses.append(line)
            else:
                raise ValueError(
                    f"{line[:80]!r} is not a link, a link that ends in *, an @handle, an email address, "
                    "`hashtag: NAME` or an em dash (—). Write one to a line, and start a comment with #."
                )
        return cls(tuple(addresses), tuple(sites), tuple(hashtags), em_dash)

    def with_sources(self, urls: Iterable[str]) -> Self:
        """Also allows each of the passages' addresses that is under a listed site."""
        sources = (url for url in urls if any(_is_under(site, url) for site in self.sites))
        return replace(self, addresses=(*self.addresses, *sources)) if self.sites else self

    def hide(self, draft: str) -> str:
        """Puts a harmless word in place of each address and hashtag. A longer one that holds it is left as it is."""
        return self._pattern.sub("it", draft) if self.addresses or self.hashtags else draft

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        hashtags = (rf"(?i:{re.escape(hashtag)})(?!\w)" for hashtag in self.hashtags)
        return re.compile(f"{_BEFORE}(?:{'|'.join([*map(_exactly, self.addresses), *hashtags])}){_AFTER}")


def _is_under(site: str, url: str) -> bool:
    """The site's host, or last folder, must end where it does in `url`: example.com.evil.net is not example.com."""
    scheme = "" if "://" in site else "(?i:https?://)?"
    boundary = "(?=[/?#]|$)" if site[-1].isalnum() or "/" not in site.split("://")[-1] else ""
    leads_back_up = ".." in re.split(r"[/\\?#]", unquote(url))
    return bool(_LINK.fullmatch(url) and re.match(scheme + _exactly(site) + boundary, url)) and not leads_back_up


def _exactly(address: str) -> str:
    """Letter case matters only in a link's path."""
    found = _LINK.fullmatch(address)
    path = (found and found["path"]) or ""
    return f"(?ai:{re.escape(address.removesuffix(path))}){re.escape(path)}"

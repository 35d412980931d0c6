"""Reads one page of a help site: its text, its links, and whether it asks not to be indexed."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace

import webencodings
from selectolax.lexbor import LexborHTMLParser

from lastword.core.help_sites import address
from lastword.knowledge.readers.documents import Document, read_document
from lastword.knowledge.readers.html_limits import check_tags
from lastword.runtime.fetching import USER_AGENT


@dataclass(frozen=True)
class Page:
    content: bytes
    links: list[str]
    may_be_indexed: bool


def parse_page(url: str, body: bytes, charset: str | None, robots_header: str) -> Page:
    # The charset in a header is not stored, so it becomes a byte order mark, which also outranks the page's own.
    with suppress(LookupError, UnicodeError):
        body = webencodings.decode(body, charset, "strict")[0].encode("utf-8-sig") if charset else body
    check_tags(source := body.decode("utf-8", "replace"))
    html = LexborHTMLParser(source)
    tags = html.css(f'meta[name="robots" i], meta[name="{USER_AGENT}" i]')
    said = ",".join([robots_header, *(tag.attributes.get("content") or "" for tag in tags)])
    rules = set(re.split(r"[,\s]+", re.sub(r":\s+none", ":none", said.lower())))
    base = (tag := html.css_first("base[href]")) and address(tag.attributes["href"] or "", url)
    anchors = [] if rules & {"nofollow", "none"} else html.css('a[href]:not([rel~="nofollow"]):not([rel~="ugc"])')
    links = [link for anchor in anchors if (link := address(anchor.attributes["href"] or "", base or url))]
    return Page(body, links, not rules & {"noindex", "none"})


def read_page(url: str, content: bytes) -> Document:
    document = read_document("page.html", content, url)
    return replace(document, passages=[replace(passage, file=url) for passage in document.passages])

"""Reads the article of a web page, without the site around it or what its readers wrote under it."""

from email.message import Message

import webencodings
from selectolax.lexbor import LexborHTMLParser, LexborNode

from lastword.knowledge.readers.fields import public_url
from lastword.knowledge.readers.html_text import parse, parts_of
from lastword.knowledge.readers.sections import Contents, decode, split_at_headings

_AROUND_THE_ARTICLE = """
    nav, footer:not(blockquote *, figure *), dialog, header:not(main *, article *, section *, [role=main] *),
    aside:not(article *, [role=note], [class*=aside--], [class*=note], [class*=callout], [class*=admonition]),
    [role=navigation], [role=banner], [role=contentinfo], [role=complementary], [role=search], [role*=dialog],
    #header, #footer, #sidebar, .site-header, .site-footer, .footer, .navbar, .sidebar, .md-sidebar,
    [class*=breadcrumb], [class*=skip-], .toc, [class*=theme-doc-toc], .headerlink, .footnote-backref,
    .hash-link, .md-content__button,
    .article-author, .article-votes, .article-relatives, .article-more-questions, .article-return-to-top,
    .article-subscribe, form:has(textarea), form button
"""
_COOKIE_NOTICES = """
    :is([class*=cookie i], [class*=consent i]):is([class*=banner i], [class*=notice i], [class*=consent i]),
    :is([class*=cookie i], [id*=cookie i], [id*=consent i]):not(article *, main *, :has(h1)),
    [id^=onetrust], .cc-window
"""
_READERS_WORDS = """
    #comments, #respond, :is([id^=comment-], [id^=comment_]):not(section:has(> :is(h2, h3))),
    .comment, .comments, .commentlist,
    [class^=comment-], [class^=comments-], [class*=" comment-"], [class*=" comments-"], [class*=-comments],
    [class*=_comments], [class*=__comment], [class*=Comment], [itemprop=comment], [itemprop=review],
    [itemtype$="/Comment"], [itemtype$="/UserComments"], #reviews, .reviews, .post-info-container,
    [id*=disqus], [id^=dsq-], .giscus, .utterances, #isso-thread, #commento, #remark42, #discourse-comments, #wpdcom
"""
_IN_THE_ARTICLE = (
    "main, [role=main]",
    "h1:is(:not(header *), main *, article *):not(#comments *, .comments *, .comment *)",
)
_TABS_AND_PANELS = {"[role=tab]": "[role=tabpanel]", ".tabbed-labels > label": ".tabbed-block"}
# A heading takes its id from its words, and highlighted code has comments of its own.
_TO_REMOVE = f":is({_AROUND_THE_ARTICLE}, {_COOKIE_NOTICES}, {_READERS_WORDS}):not(h1, h2, h3, h4, h5, h6, pre *)"


def read(content: bytes) -> Contents:
    page = parse(decode(content, _declared_encoding(content)))
    title = node.text().strip() if (node := page.css_first("head > title")) else ""
    canonical = node.attrs.get("href") if (node := page.css_first("link[rel=canonical]")) else None
    _name_tab_panels(page)
    for link in page.css(":is(h1, h2, h3, h4, h5, h6) > a")[::-1]:
        if link.text(strip=True) in ("#", "¶", "§"):
            link.inner_html = ""
    return Contents(split_at_headings(title, parts_of(_article(page))), public_url({"url": canonical}))


def _name_tab_panels(page: LexborHTMLParser) -> None:
    """Moves each tab's name to its panel, or "Monthly, Yearly, $5, $50" would not say which price is which."""
    for tab_selector, panel_selector in _TABS_AND_PANELS.items():
        tabs, panels = page.css(tab_selector), page.css(panel_selector)
        if len(tabs) == len(panels):
            for tab, panel in zip(tabs, panels, strict=True):
                panel.insert_before(f" {tab.text()}: ")
            for tab in reversed(tabs):
                tab.decompose()


def _article(page: LexborHTMLParser) -> LexborNode | None:
    # A wrapper may have a class such as "has-comments", so whatever holds the article itself is kept.
    holders = set[int]()
    for holder in map(page.css_first, _IN_THE_ARTICLE):
        while holder is not None:
            holders.add(holder.mem_id)
            holder = holder.parent
    for node in reversed(page.css(f"body {_TO_REMOVE}")):
        if node.mem_id not in holders:
            node.decompose()
    articles = page.css("article")
    only_article = articles[0] if len(articles) == 1 and articles[0].css_first("h1") else None
    return only_article or page.css_first("main, [role=main]") or page.body


def _declared_encoding(content: bytes) -> str:
    """selectolax's own `encoding=True` is not used, since it loses the € of a page that says it is ISO-8859-1."""
    for meta in LexborHTMLParser(content[:4096]).css("meta[charset], meta[http-equiv=content-type i]"):
        header = Message()
        header["Content-Type"] = meta.attrs.get("content") or ""
        encoding = webencodings.lookup(meta.attrs.get("charset") or header.get_content_charset(""))
        # We have just read this tag as ASCII, so a claim that the page is in UTF-16 must be wrong.
        if encoding and not encoding.name.startswith("utf-16"):
            return str(encoding.name)
    return "utf-8"

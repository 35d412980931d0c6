"""The assistant's answers as HTML. An answer can repeat a stranger's text, so it gets no images and no HTML of its
own, and its only links are to X and to the console."""

import re
from html import escape

from markdown_it import MarkdownIt

from lastword.assistant.links import ADDRESS, MARKDOWN_LINK, POST_URL

# Underscores in addresses and handles would be read as emphasis. Code and links are matched only to be passed over.
_ADDRESS_OR_HANDLE = re.compile(
    rf"(`+).+?\1|{MARKDOWN_LINK}|<?(?P<address>{ADDRESS})>?|(?P<handle>(?<![\w/])@\w+)", re.DOTALL | re.ASCII
)


class _OnlyTheseLinks(MarkdownIt):
    def __init__(self, addresses: set[str]) -> None:
        super().__init__("js-default", {"html": False, "breaks": True})
        self.disable("image")
        self._addresses = addresses

    def validateLink(self, url: str) -> bool:
        return url in self._addresses


def as_html(answer: str, is_markdown: bool) -> str:
    if is_markdown:
        html = _from_markdown(answer)
    else:
        html = '<p class="words">' + re.sub(POST_URL, r'<a href="\g<0>">View on X</a>', escape(answer)) + "</p>"
    return html.replace('<a href="https:', '<a target="_blank" rel="noreferrer" href="https:')


def _from_markdown(answer: str) -> str:
    """A link must be spelt out in the answer, where it was checked. One that is written with escapes stays text."""
    markdown = _OnlyTheseLinks(set(re.findall(ADDRESS, answer)))
    tokens = markdown.parse(_ADDRESS_OR_HANDLE.sub(_protected, answer))
    for token in tokens:
        # The page has its own outline of headings, and its security policy forbids a table cell's `style`.
        if token.type in ("heading_open", "heading_close"):
            token.tag = "h3"
        token.attrs.pop("style", None)
    return str(markdown.renderer.render(tokens, markdown.options, {}))


def _protected(match: re.Match[str]) -> str:
    if address := match["address"]:
        return f"[{'Open in the console' if address.startswith('/') else 'View on X'}]({address})"
    return match[0].replace("_", r"\_") if match["handle"] else match[0]

"""The assistant's answers as HTML. An answer can repeat a stranger's text, so it gets no images and no HTML of its
own, and its only links are to X and to the console."""

import re
from html import escape

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline

from lastword.assistant.links import ADDRESS, ANY_ADDRESS, POST_URL

_ADDRESS_OR_HANDLE = re.compile(rf"<{ADDRESS}>|{ANY_ADDRESS}|(?a:(?<![\w/])@\w+)")


class _OnlyTheseLinks(MarkdownIt):
    def __init__(self, addresses: set[str]) -> None:
        super().__init__("js-default", {"html": False, "breaks": True})
        # Models indent quotations, which are not code. The text rule would run past the start of an address.
        self.disable(["image", "reference", "code"])
        self.inline.ruler.at("text", _address_or_handle)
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
    tokens = markdown.parse(answer)
    for token in tokens:
        # The page has its own outline of headings, and its security policy forbids a table cell's `style`.
        if token.type in ("heading_open", "heading_close"):
            token.tag = "h3"
        token.attrs.pop("style", None)
        if token.type == "fence":
            code = re.sub(ADDRESS, r'<a href="\g<0>">\g<0></a>', escape(token.content))
            token.type, token.content = "html_block", f"<pre><code>{code}</code></pre>\n"
    return str(markdown.renderer.render(tokens, markdown.options, {}))


def _address_or_handle(state: StateInline, silent: bool) -> bool:
    """Reads an address or a handle in one piece, so that its underscores are not taken for emphasis."""
    if not (match := _ADDRESS_OR_HANDLE.match(state.src, state.pos, state.posMax)):
        return False
    state.pos, address = match.end(), match[0].strip("<>")
    if silent:
        return True
    if state.linkLevel or not state.md.validateLink(address):
        state.push("text", "", 0).content = match[0]
    else:
        state.push("link_open", "a", 1).attrSet("href", address)
        state.push("text", "", 0).content = "Open in the console" if address.startswith("/") else "View on X"
        state.push("link_close", "a", -1)
    return True

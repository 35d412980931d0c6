"""The links in the assistant's answers. Only an address from a tool or from the operator may be one."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline, autolink, link
from markdown_it.token import Token

POST_URL = r"https://x\.com/\w+/status/[0-9]+"
_PATH_START = r"(?:(?<![^\W_]|[/.])|(?<=\.\.\.))"
_CONSOLE_PATH = rf"{_PATH_START}(?:/a/\w+)?/(?:engagements/[0-9]+|\?view=needs_you|notices|results)"
ADDRESS = rf"(?a:(?:{POST_URL}|https://x\.com/(?:i/bookmarks|notifications/mentions)|{_CONSOLE_PATH})(?!/?[^\W_]))"
"""Every address that a tool can return. Each has a fixed ending, so whatever follows it is not taken for part of it."""
_START = r"(?:(?:https?:|(?<![a-z0-9)\]]))//|//(?=[-\w.]*\.[^\W\d])|(?<![a-z0-9])www\.)"
"""Two slashes after a word or a number are a division, unless a domain follows them."""
_HOST = rf"(?:(?!,{ADDRESS})[-\w.~:@!$&'*+,;=%])*\w"
_PATH = rf"(?a:(?:(?!,{ADDRESS})[-\w.~:/?#@!$&'*+,;=%])*[\w/#=])?"
ANY_ADDRESS = rf"(?i:{ADDRESS}|{_START}{_HOST}{_PATH})"
"""A host may be in any script. A path is taken to be ASCII, because words may follow it with no space."""
_END_OF_WORD = re.compile(r"[^\w\s]*(?!\S)")
_INSIDE_LINK_SYNTAX = re.compile(rf"(?<=\S)(?=\[)|(?<=\])(?=[(:])(?!\({ADDRESS}\))|(?<=<)")
"""The places where a space stops Markdown from seeing a link, other than one to a tool's kind of address."""
_REMOVED = "(link removed)"


class _AnyLink(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return True


_DOCUMENT = _AnyLink("js-default").disable("code")
_LINKS_ALONE = _AnyLink("zero").enable(["link", "escape"])


def in_result(result_json: str) -> set[str]:
    """A post's text cannot add an address, because its quotation marks are escaped."""
    return set(re.findall(rf'(?<!\\)"(?:url|consoleUrl|moreUrl)": "({ADDRESS})"', result_json))


def in_text(text: str) -> set[str]:
    return set(re.findall(ANY_ADDRESS, text))


def post_ids(addresses: Iterable[str]) -> set[str]:
    return {address.rpartition("/")[2] for address in addresses if re.fullmatch(POST_URL, address)}


def only_known(answer: str, known: Collection[str]) -> str:
    """Removes every other link, since the model invented it or copied it from a post."""
    spellings = {address.lower(): address for address in known}
    for address in known:
        answer = answer.replace(address.replace("_", r"\_"), address)
    answer = _check_bare_addresses(_check_markdown_links(answer, spellings), spellings)
    # A reference can still be a link, and taking a link apart can join its neighbours into a new one.
    return answer if _destinations(answer).issubset(known) else _INSIDE_LINK_SYNTAX.sub(" ", answer)


def _check_markdown_links(answer: str, spellings: Mapping[str, str]) -> str:
    code = "\n".join(token.content for token in _tokens(answer) if token.type in ("code_inline", "fence"))

    def checked(source: str, words: str, target: str) -> str:
        is_only_in_code = code.count(source) == answer.count(source)
        if is_only_in_code:
            return source
        if not (address := spellings.get(target.lower())):
            return f"{words} {_REMOVED}".lstrip()
        if not re.fullmatch(ADDRESS, address):
            return _words_and_address(words, address)
        return source if source == f"<{address}>" else f"[{words or address}]({address})"

    return _replace_links(answer, checked)


def _check_bare_addresses(answer: str, spellings: Mapping[str, str]) -> str:
    def checked(match: re.Match[str]) -> str:
        # A notice's address has no fixed ending, so the characters that touch it could make it another host's.
        is_whole = re.fullmatch(ADDRESS, match[0], re.IGNORECASE) or _END_OF_WORD.match(match.string, match.end())
        return spellings.get(match[0].lower(), _REMOVED) if is_whole else _REMOVED

    # Removing one address can complete another that touched it.
    while (fewer := re.sub(ANY_ADDRESS, checked, answer)) != answer:
        answer = fewer
    return answer


def _destinations(answer: str) -> set[object]:
    """Where a reader could be sent, whether the answer reaches them as Markdown or spelt out."""
    plain = spelt_out(answer, "")
    targets = {token.attrs[key] for token in _tokens(answer, plain) for key in ("href", "src") if key in token.attrs}
    return {*targets, *in_text(plain)}


def spelt_out(answer: str, origin: str) -> str:
    """Writes each link as a whole address, for a reader who sees no Markdown and is outside the console."""

    def plain_link(source: str, words: str, target: str) -> str:
        return _words_and_address(words, target) if re.fullmatch(ADDRESS, target) else source

    answer = _replace_links(answer, plain_link)
    return re.sub(ANY_ADDRESS, lambda match: origin + match[0] if re.match(r"/[^/]", match[0]) else match[0], answer)


def _words_and_address(words: str, address: str) -> str:
    return address if words in ("", address) else f"{words} ({address})"


def _tokens(*texts: str) -> list[Token]:
    return [token for text in texts for block in _DOCUMENT.parse(text) for token in block.children or [block]]


def _replace_links(text: str, replace: Callable[[str, str, str], str]) -> str:
    """Calls `replace` with the source, words and target of each link, image and autolink, including those in code.

    Tokens do not say where they are in the text, so the parser's rules are run at each place where one could start.
    """
    state, result, done = StateInline(text, _LINKS_ALONE, {}, []), "", 0
    for start in re.finditer(r"\\.|!*\[|<", text):
        state.pos = bracket = start.end() - 1
        first = len(state.tokens)
        if start.start() >= done and start[0][0] != "\\" and (autolink(state, False) or link(state, False)):
            words = "" if start[0] == "<" else text[bracket + 1 : state.md.helpers.parseLinkLabel(state, bracket)]
            source, target = text[start.start() : state.pos], str(state.tokens[first].attrs["href"])
            result += text[done : start.start()] + replace(source, words, target)
            done = state.pos
    return result + text[done:]

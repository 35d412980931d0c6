"""The links in the assistant's answers. Only an address that a tool returned may be one."""

import re
from collections.abc import Collection, Iterable

POST_URL = r"https://x\.com/\w+/status/[0-9]+"
_CONSOLE_PATH = r"(?<![\w/.])(?:/a/\w+)?/(?:engagements/[0-9]+|\?view=needs_you|notices|results)"
ADDRESS = rf"(?a:(?:{POST_URL}|https://x\.com/(?:i/bookmarks|notifications/mentions)|{_CONSOLE_PATH})(?!/?[^\W_]))"
"""Every address that a tool can return. Each has a fixed ending, so whatever follows it is not taken for part of it."""
MARKDOWN_LINK = (
    r"""!?\[(?P<words>(?:[^\[\]]|\[[^\[\]]*\](?!\())*)\]\(\s*<?(?P<target>[^\s()<>]*)>?(?:\s+"[^"]*")?\s*\)"""
)
_OTHER_ADDRESS = r"(?:(?:https?:)?//|(?a:\b)www\.)[-\w.~:@!$&'*+,;=%]*\w(?a:[-\w.~:/?#@!$&'*+,;=%]*[\w/#=])?"
"""A host may be in any script. A path is taken to be ASCII, because words may follow it with no space."""
_REMOVED = "(link removed)"


def in_result(result_json: str) -> set[str]:
    """A post's text cannot add an address, because its quotation marks are escaped."""
    return set(re.findall(rf'(?<!\\)"(?:url|consoleUrl|moreUrl)": "({ADDRESS})"', result_json))


def post_ids(addresses: Iterable[str]) -> set[str]:
    return {address.rpartition("/")[2] for address in addresses if re.fullmatch(POST_URL, address)}


def only_known(answer: str, known: Collection[str]) -> str:
    """Removes every other link, since the model invented it or copied it from a post."""
    spellings = {address.lower(): address for address in known}

    def markdown_link(match: re.Match[str]) -> str:
        address = spellings.get(match["target"].lower())
        return f"[{match['words']}]({address})" if address else f"{match['words']} {_REMOVED}"

    answer = re.sub(MARKDOWN_LINK, markdown_link, answer)
    return re.sub(f"(?i){ADDRESS}|{_OTHER_ADDRESS}", lambda match: spellings.get(match[0].lower(), _REMOVED), answer)


def spelt_out(answer: str, origin: str) -> str:
    """Writes each link as a whole address, for a reader who sees no Markdown and is outside the console."""

    def words_and_address(match: re.Match[str]) -> str:
        return match["target"] if match["words"] in ("", match["target"]) else f"{match['words']} ({match['target']})"

    answer = re.sub(MARKDOWN_LINK, words_and_address, answer)
    return re.sub(ADDRESS, lambda match: origin + match[0] if match[0].startswith("/") else match[0], answer)

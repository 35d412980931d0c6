"""The links, handles and email addresses that the operator lets the bot use."""

import re
from dataclasses import dataclass
from functools import cached_property

from lastword.core.posts import HANDLE
from lastword.core.words import UNSPACED

_HOST = r"(?:[\w-]+\.)+[\w-]{2,}"
_ADDRESS = re.compile(rf"(?i)@{HANDLE}|[\w.+'-]+@{_HOST}|(?:https?://)?{_HOST}(?::\d+)?(?P<path>[/?#]\S*)?")
_BEFORE = rf"(?<![^\s(\"“‘«`。、，：（「{UNSPACED}])"
# Only what closes a sentence may follow. In a script without spaces that is any text with no more of an address in it.
_AFTER = rf"(?=(?:['’]s)?[.,!?;:)\"'”’»`…]*(?:\s|$)|[。、，！？）」{UNSPACED}][^\s./@]*(?:\s|$))"


def is_address(entry: str) -> bool:
    return bool(_ADDRESS.fullmatch(entry))


@dataclass(frozen=True)
class Allowed:
    addresses: tuple[str, ...] = ()

    def hide(self, draft: str) -> str:
        """Puts a harmless word in place of each listed address. A longer address that holds one is left as it is."""
        return self._pattern.sub("it", draft) if self.addresses else draft

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile(f"{_BEFORE}(?:{'|'.join(map(_exactly, self.addresses))}){_AFTER}")


def _exactly(address: str) -> str:
    """Letter case matters only in a link's path."""
    found = _ADDRESS.fullmatch(address)
    path = (found and found["path"]) or ""
    return f"(?ai:{re.escape(address.removesuffix(path))}){re.escape(path)}"

"""Mends the cosmetic faults of a draft. Whatever might be meant as written is left, for the guards to object to."""

import html
import re
from collections.abc import Collection

from lastword.core.posts import HANDLE, storable

_QUOTE_PAIRS = ('""', "''", "“”", "‘’", "«»", "「」")
# Zero-width joiners are kept, because emoji and Persian need them. The guards ignore them when they search.
_INVISIBLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u00ad\u200b\u202a-\u202e\u2060-\u2069\ufeff\ufffe\uffff]")
_CODE_OR_PATH = re.compile(r"(`[^`\n]+`|(?<![\w.])(?:[A-Za-z]:|\.{1,2}|%\w+%|~|\\)\\\S+)")

_ENTITY = re.compile(r"&(?:amp|lt|gt|quot|apos|#39|#x27);")
_CODE_POINT = re.compile(r"\\u([0-9a-fA-F]{4})")
_ESCAPE = re.compile(rf"""{_ENTITY.pattern}|{_CODE_POINT.pattern}|\\[nt"']""")
_ABOUT_ESCAPES = re.compile(r"(?i)escap|encod|entit(?:y|ies)|html|xml|json|unicode|newline|ampersand")
_ESCAPED_LINE_BREAKS = re.compile(r"(?<=\w[.!?])(?:\\n)+(?![a-z\\])")
_CERTAINLY_ESCAPED = re.compile(rf"{_ESCAPED_LINE_BREAKS.pattern}|[^\W\d]{_CODE_POINT.pattern}|\\ud83")
_ESCAPED_QUOTATION = re.compile(r'\\"(\w[^"\\]*)\\"')
_ESCAPED_APOSTROPHE = re.compile(r"(?<=\w)\\'(?=\w)")

# Any other em dash may mark a range, as in "Monday—Friday", so it becomes an en dash.
_DASH_FOR_A_COMMA = re.compile(
    r"(?<=[A-Za-zà-ÿ]{2})(?: [—―]+ (?=[a-zà-ÿ]|I\b)"
    r"|[—―]+(?=(?:and|but|or|so|for|not|just|like|which|unless|until|it|the|you|I)\b))"
)
# In "@ana is right" the handle is a part of the sentence.
_LEADING_HANDLE = re.compile(rf"@({HANDLE})\b(?!['’]| (?:and|is|was|has|had|does|did|says|said|knows)\s)[,:]?")


def repair(text: str, participants: Collection[str] = (), *, keep_em_dashes: bool = False) -> str:
    """A leading handle is dropped if it is in `participants`. Code in backticks and Windows paths are not touched."""
    known = {handle.lower() for handle in participants}
    before = None
    while text != before:
        before = text
        pieces = _CODE_OR_PATH.split(text)
        if not _ABOUT_ESCAPES.search(text):
            pieces[::2] = map(_unescape, pieces[::2])
        pieces[::2] = (re.sub(r"(?<=\S)[ \t]+", " ", prose) for prose in pieces[::2])
        if not keep_em_dashes:
            pieces[::2] = map(_replace_em_dashes, pieces[::2])
        text = "".join(pieces).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        text = _INVISIBLE.sub("", storable(text)).strip()
        if len(text) > 1 and text[0] + text[-1] in _QUOTE_PAIRS and not _has_inner_quote(text):
            text = text[1:-1]
        leading = _LEADING_HANDLE.match(text)
        if leading and leading[1].lower() in known:
            text = text[leading.end() :]
    return text


def doubtful_escape(repaired: str) -> str | None:
    """An escape that may be meant, or may be left over from the model's JSON."""
    found = _ESCAPE.search(_CODE_OR_PATH.sub(" ", repaired))
    return found[0] if found else None


def _unescape(prose: str) -> str:
    if _CERTAINLY_ESCAPED.search(prose):
        prose = _ESCAPED_LINE_BREAKS.sub(lambda found: "\n" * found[0].count("n"), prose)
        prose = _CODE_POINT.sub(lambda found: chr(int(found[1], 16)), prose)
    prose = _ESCAPED_APOSTROPHE.sub("'", _ESCAPED_QUOTATION.sub(r'"\1"', prose))
    # "Write < as &lt;" holds both forms, so it means the entity.
    others = _ENTITY.sub("", prose)
    return _ENTITY.sub(lambda found: found[0] if (char := html.unescape(found[0])) in others else char, prose)


def _replace_em_dashes(prose: str) -> str:
    return re.sub("[—―]+", "–", _DASH_FOR_A_COMMA.sub(", ", prose))


def _has_inner_quote(text: str) -> bool:
    """In `"Soon" is not "now"` the outer marks belong to two quotations. An apostrophe is not one."""
    return bool(re.search(rf"(?<!\w){text[-1]}|{text[-1]}(?!\w)", text[1:-1]))

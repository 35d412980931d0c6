"""Applies the few styles that change what a page says: those that hide, strike out or raise text."""

import re
from collections.abc import Iterator
from contextlib import suppress

import tinycss2
from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from lastword.knowledge.readers.sections import Unreadable

_MAX_SHEET_CHARS = 500_000
_HIDDEN = """[hidden]:not([hidden="until-found" i]), dialog:not([open]), .is-hidden, .hide, .invisible,
    .hidden:not([class*=":block"], [class*=":flex"], [class*=":grid"], [class*=":table"], [class*=":inline"]),
    .d-none:not([class*="-block"], [class*="-flex"], [class*="-table"], [class*="-inline"])"""
_FOLDED = """[role=tabpanel], .tab-pane, .collapse, [class*=faq][class*=answer], [x-collapse],
    [class*=accordion]:is([class*=content], [class*=body], [class*=panel]),
    [aria-expanded]:not([aria-controls]) + *, :has(> [aria-expanded]:not([aria-controls]):only-child) + *,
    button + [x-show], details[data-collapsed] > div"""
_STRUCK = """[class*="line-through"], .strike, .strikethrough,
    .old-price, .price-old, .was-price, .original-price, .compare-at-price, [class*=price--compare]"""
_OPENERS = ("aria-controls", "data-target", "data-bs-target")


def apply_styles(page: LexborHTMLParser) -> None:
    """Only the page's own styles are known, so the usual class names stand in for its style sheet files."""
    effects = [(node, "hide") for node in page.css(_HIDDEN)] + [(node, "blank") for node in page.css(_STRUCK)]
    effects += [(node, _own_effect(_properties(node.attrs.get("style") or ""))) for node in page.css("[style]")]
    effects += _effects_of_sheets(page)
    folded = _folded(page)
    for node, effect in effects:
        if node.mem_id in folded and effect != "raise":
            continue
        if effect in ("hide", "blank") and node.tag in ("html", "body"):
            raise Unreadable("The whole page is marked as hidden.")
        if effect and node.attrs.get("data-effect") in (None, "raise"):
            node.attrs["data-effect"] = effect
    # Children are changed before their parents, since a node must not be used once it is removed.
    for node in reversed(page.css("body [data-effect]")):
        if node.attrs.get("data-effect") == "raise":
            node.inner_html = f"<sup>{node.inner_html}</sup>"
        elif node.tag in ("td", "th") and node.attrs.get("data-effect") == "blank":
            node.inner_html = ""
        else:
            node.decompose()


def _folded(page: LexborHTMLParser) -> set[int]:
    """Finds the elements that are hidden only until a reader opens them, such as the answers of an FAQ."""
    targets = " ".join(node.attrs.get(name) or "" for name in _OPENERS for node in page.css(f"[{name}]"))
    ids = set(targets.replace("#", "").split())
    return {node.mem_id for node in (*page.css(_FOLDED), *(node for node in page.css("[id]") if node.id in ids))}


def _rules(sheet: object) -> Iterator[tuple[str, dict[str, str]]]:
    for rule in tinycss2.parse_rule_list(sheet):
        if rule.type == "qualified-rule" and (style := _properties(rule.content)):
            yield from ((each.strip(), style) for each in tinycss2.serialize(rule.prelude).split(",") if each.strip())
        elif rule.type == "at-rule" and rule.content and tinycss2.serialize(rule.prelude).strip() in ("screen", "all"):
            yield from _rules(rule.content)


def _properties(declarations: object) -> dict[str, str]:
    return {
        each.lower_name.replace("-", ""): tinycss2.serialize(each.value).strip().lower()
        for each in tinycss2.parse_blocks_contents(declarations)
        if each.type == "declaration"
    }


def _effect(style: dict[str, str]) -> str:
    """Returns "hide", "blank", "raise" or "". A blanked table cell stays, so that the columns still line up."""
    if style.get("display", "").startswith("none"):
        return "hide"
    if style.get("visibility") in ("hidden", "collapse"):
        return "blank"
    if "line-through" in style.get("textdecoration", "") + style.get("textdecorationline", ""):
        return "blank"
    return "raise" if style.get("verticalalign") == "super" else ""


def _own_effect(style: dict[str, str]) -> str:
    """An element is also hidden by moving it off the page, or by making it clear unless it is about to fade in."""
    is_off_the_page = any(re.match(r"-\d{4}", style.get(side, "")) for side in ("left", "top", "textindent"))
    is_clear = style.get("opacity") == "0" and not style.keys() & {"transform", "transition", "animation"}
    return "blank" if is_off_the_page or is_clear else _effect(style)


def _effects_of_sheets(page: LexborHTMLParser) -> Iterator[tuple[LexborNode, str]]:
    sheet = "\n".join(node.text() for node in page.css('style:not([media="print"])'))
    rules = list(_rules(sheet[:_MAX_SHEET_CHARS]))
    # What one rule hides and another shows, as with ".answer" and ".open .answer", is only folded.
    shown = " ".join(selector.split()[-1] for selector, style in rules if style.get("display", "none") != "none")
    for selector, style in rules:
        effect = _effect(style)
        if not effect or (effect == "hide" and re.search(re.escape(selector.split()[-1]) + r"(?![\w-])", shown)):
            continue
        with suppress(SelectolaxError):  # Browsers also skip a selector that they do not know.
            for node in page.css(selector):
                is_overruled = effect == "hide" and "display" in _properties(node.attrs.get("style") or "")
                if node.tag not in ("html", "body") and not is_overruled:
                    yield node, effect

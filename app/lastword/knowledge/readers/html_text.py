"""Turns HTML into the text that a reader sees. Markdown, Word and a help desk's export all come through here."""

import re
from dataclasses import dataclass, field
from itertools import takewhile

from selectolax.lexbor import LexborHTMLParser, LexborNode

from lastword.knowledge.readers.html_limits import MAX_TAGS, check_tags
from lastword.knowledge.readers.icons import icon_text, is_icon
from lastword.knowledge.readers.sections import LOWERED, RAISED, Heading
from lastword.knowledge.readers.styles import apply_styles
from lastword.knowledge.readers.tables import Cell, table_text

_NOT_TEXT = {"script", "style", "noscript", "template", "iframe", "object", "video", "audio", "select", "textarea"}
_STRUCK = {"s", "del", "strike"}
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_BLOCKS = {"p", "div", "br", "hr", "ul", "ol", "dl", "dt", "dd", "blockquote", "pre", "address", "figure", "figcaption"}
_BLOCKS |= {"section", "article", "aside", "header", "footer", "details", "summary", "label", "button", "center"}
_BLOCKS |= {"table", "caption", "tr", "td", "th", "legend", *_HEADINGS}
_NEVER_SET_APART = {"b", "strong", "u", "mark", "span"}
# A style may set a span apart, as it does the cents of a price. This mark becomes a space only between two digits.
_EDGE = "\0"
_EDGE_WITHIN_A_FIGURE = re.compile(r"\0(?<=\d\0)\0*(?=\d)")


def parse(html: str) -> LexborHTMLParser:
    check_tags(html)
    page = LexborHTMLParser(html, scripting=True)
    apply_styles(page)
    return page


def parts_of(root: LexborNode | None, *, keep_line_breaks: bool = False) -> list[Heading | str]:
    return _TextWriter(keep_line_breaks).write(root) if root is not None else []


def text_of(html: str) -> str:
    parts = parts_of(parse(html).body, keep_line_breaks=True)
    return "\n".join(part.text if isinstance(part, Heading) else part for part in parts).strip()


@dataclass(slots=True)
class _TextWriter:
    keep_line_breaks: bool = False
    on_one_line: bool = False
    item_number: str = ""
    """It goes before the first words of a list's item, which may be a heading."""
    texts: list[str] = field(default_factory=list)
    parts: list[Heading | str] = field(default_factory=list)

    def write(self, root: LexborNode) -> list[Heading | str]:
        self._write_children(root)
        return [*self.parts, self._take_text()]

    def _write_children(self, parent: LexborNode) -> None:
        for node in parent.iter(include_text=True):
            if node.is_text_node:
                text = self._numbered(node.text_content or "")
                self.texts.append(text if self.keep_line_breaks else text.replace("\n", " "))
            elif node.is_element_node:
                self._write_element(node, node.tag or "")

    def _write_element(self, node: LexborNode, tag: str) -> None:
        if tag in _NOT_TEXT or tag in _STRUCK:
            self.texts.append(_EDGE)
        elif is_icon(node):
            self.texts.append(icon_text(node) or ("" if tag == "svg" else node.text()) or _EDGE)
        elif tag == "div" and node.child is None:
            self.texts.append(icon_text(node) or "\n")
        elif tag in ("sup", "sub"):
            self.texts.append(_line(node).translate(RAISED if tag == "sup" else LOWERED))
        elif tag in _HEADINGS and not self.on_one_line:
            self.parts += self._take_text(), Heading(_HEADINGS[tag], self._numbered(_line(node)))
        elif tag == "table" and not _is_for_layout(node):
            self.texts += "\n", _table(node), "\n"
        elif tag == "pre" and not self.keep_line_breaks:
            self.keep_line_breaks = True
            self._write_element(node, tag)
            self.keep_line_breaks = False
        elif tag == "ol":
            self._write_numbered(node)
        else:
            self.texts.append(_edge(node, node.prev))
            self._write_children(node)
            self.texts.append(_edge(node, node.next))

    def _write_numbered(self, items: LexborNode) -> None:
        for number, item in enumerate(items.iter(), _number(items, "start")):
            self.texts.append("\n")
            self.item_number += f"{number}. "
            self._write_children(item)
            self.texts.append("\n")
            self.item_number = ""

    def _numbered(self, text: str) -> str:
        if self.item_number and text.strip():
            text, self.item_number = self.item_number + text.lstrip(), ""
        return text

    def _take_text(self) -> str:
        text = _EDGE_WITHIN_A_FIGURE.sub(" ", "".join(self.texts)).replace(_EDGE, "")
        self.texts.clear()
        return text.replace("\u200b", "")


def _line(node: LexborNode) -> str:
    (text,) = _TextWriter(keep_line_breaks=True, on_one_line=True).write(node)
    return " ".join(str(text).split())


def _edge(node: LexborNode, neighbour: LexborNode | None) -> str:
    """What separates a node from its neighbour. Editors may cut one number into spans, so alike ones are joined."""
    if node.tag in _BLOCKS or node.tag == "li":
        return "\n"
    attributes = node.attributes
    is_alike = neighbour is not None and neighbour.tag == node.tag and neighbour.attributes == attributes
    if node.tag == "span" and not attributes:
        return _EDGE if is_alike else ""  # Two bare spans are there only so that a style sheet can set them apart.
    return "" if node.tag in _NEVER_SET_APART and "role" not in attributes and (not attributes or is_alike) else _EDGE


def _is_for_layout(table: LexborNode) -> bool:
    return bool(table.css_first("td table, h1, td pre:not(:only-child)") or not table.css_first("tr + tr, thead"))


def _table(table: LexborNode) -> str:
    rows = [[cell for cell in row.iter() if cell.tag in ("td", "th")] for row in table.css("tr")]
    header_rows = len(table.css("thead > tr")) or len(list(takewhile(_is_header, rows)))
    cells = [[_cell(cell) for cell in row] for row in rows]
    if not table.css_first("th, thead"):
        header_rows = max((cell.rows for cell in cells[0]), default=1)
    return "\n".join((*map(_line, table.css("caption")), table_text(cells, header_rows)))


def _is_header(row: list[LexborNode]) -> bool:
    return all(cell.tag == "th" for cell in row[1:] or row)


def _cell(node: LexborNode) -> Cell:
    # As in browsers, a cell spans at most 1,000 columns, and a span of no rows reaches the table's end.
    columns, rows = min(_number(node, "colspan"), 1000) or 1, _number(node, "rowspan") or MAX_TAGS
    return Cell(_line(node).replace("|", "\\|"), columns, rows)


def _number(node: LexborNode, attribute: str) -> int:
    written = (node.attrs.get(attribute) or "").strip()
    return int(written) if written.isdecimal() else 1

"""Reads Markdown and MDX by rendering it to HTML, as a site's generator would."""

import re
import textwrap
from collections.abc import Callable

import pyromark
from pyromark import Options

from lastword.knowledge.readers.front_matter import read_with_front_matter
from lastword.knowledge.readers.html_text import parse, parts_of
from lastword.knowledge.readers.sections import Contents, Heading

_PARSER = pyromark.Markdown(
    options=Options.ENABLE_TABLES | Options.ENABLE_STRIKETHROUGH | Options.ENABLE_FOOTNOTES | Options.ENABLE_GFM
)
_LABEL = re.compile(rb"\b(?:title|label|question|answer|summary|header)=([\"'])(.*?)\1")
_TAB_NAME = re.compile(rb"^\W+(?:[Tt]ab|TabItem|details|expand)\s[^\"']*([\"'])(.*?)\1")
_COMPONENT = rb"[A-Z]+[a-z][\w.]*"
_PIECE_OF_PROPS = rb"""(?:[^<>{}"]|"[^"]*"|\{(?:[^{}]|\{[^{}]*\})*+\})"""
# This matches a component with the `hidden` prop. The first line is its opening tag. Unless that closes itself, the
# second runs to its end tag, past any components of the same name that are directly within it.
_HIDDEN_COMPONENT = (
    rb"""(?s)(?<!\\)<(%s)(?=\s)(?>'[^']*'|%s)*?\shidden(?:=\{true\}|=["'](?:true|hidden)?["'])?(?=[\s/>])%s*+>"""
    rb"(?:(?<=/>)|(?><\1(?=[\s>])%s*+(?<!/)>.*?(?:</\1>|\Z)|.)*?(?:</\1>|\Z))"
) % (_COMPONENT, _PIECE_OF_PROPS, _PIECE_OF_PROPS, _PIECE_OF_PROPS)


def _label(tag: re.Match[bytes]) -> bytes:
    """What a page shows in place of a tag. One that follows a digit leaves a space, so that two figures never join."""
    if labels := _LABEL.findall(tag[0]) or _TAB_NAME.findall(tag[0]):
        return b"".join(b" %s\n" % label for _, label in labels)
    if tag[0].endswith(b"/>"):  # It may be a tick or a cross.
        return b'<i class="%s"></i>' % b"-".join(re.findall(rb"\w+", tag[0]))
    return b" " if tag.string[tag.start() - 1 : tag.start()].isdigit() else b""


# Generators add these to Markdown, so its parser does not know them. Each is a text that must be present for the
# pattern to be tried, the pattern, and what the published page shows in its place.
_Shown = bytes | Callable[[re.Match[bytes]], bytes]
_Rule = tuple[bytes, bytes, _Shown]
_GENERATOR_SYNTAX: tuple[_Rule, ...] = (
    # Comments in MDX and Hugo, in Liquid and Hugo's shortcodes, in Jinja, in Obsidian, and as a link's definition.
    (b"/*", rb"(?s)\{\{?[<%-]?\s*/\*(?>.{0,20000}?\*/)\s*[>%-]?\}\}?", b""),
    (b"comment", rb"(?s)\{\{?[<%]-?\s*comment\b.*?(?:(?:end|/)comment\s*-?[>%]\}\}?|\Z)", b""),
    (b"if false", rb"(?s)\{%-?\s*if false\b.*?(?:\{%-?\s*(?:endif|else)\s*-?%\}|\Z)", b""),
    (b"<!--", rb"(?s)(?<![\\\n])<!--(?:(?!<!--).)*?-->", b""),
    (b"{# ", rb"(?s)\{# .{0,20000}?#\}", b""),
    (b"%%", rb"(?s)(?<!\S)%%.{0,5000}?%%", b""),
    (b"]:", rb"(?m)^ *\[[^\]\n]*\]: *(?:#|<>) *(?:\((?:.|\n(?![\n\[]))*?\)|(?<= )).*", b""),
    # MkDocs indents the body of a note or a tab, which would otherwise be taken for code.
    *(
        (
            mark,
            rb'(?m)^ *(?:(?:!!!|\?\?\?\+?) +\w[\w -]*|===(?= +")) *(?:"(.*)")? *\n((?:(?: {4}|\t).*\n| *\n)*)',
            lambda note: b"\n%s\n\n%s\n" % (note[1] or b"", textwrap.dedent(note[2].decode()).encode()),
        )
        for mark in (b"!!! ", b"???", b'=== "')
    ),
    (b":::", rb"(?m)^ *:{3,} ?\w*\[?(.*?)\]?$", rb"\1"),
    # Shortcodes, Liquid tags and components show their title and what they enclose.
    (b"{", rb"\{\{[<%][^{}]*\}\}|\{%[^{}]*%\}", _label),
    (b"style={{", rb"style=\{\{([^{}]*)\}\}", lambda style: b'style="%s"' % style[1].translate(None, b"'\"")),
    (b"className=", rb"\bclassName=", b"class="),
    (b"hidden", _HIDDEN_COMPONENT, b""),
    (b"<", rb"(?<!\\)</?%s(?:\s%s*+)?/?>" % (_COMPONENT, _PIECE_OF_PROPS), _label),
    # A multiplication sign would be taken for emphasis, which would turn 5*3*2 into 532.
    (b"*", rb"(?<=\d)\*(?=\d)", b"&#42;"),
    # A heading's anchor, and a heading typed without a space, as is usual in Chinese and Japanese.
    (b"{", rb"\\?\{:? ?#[\w-]+ ?\}", b""),
    (b"\n#", rb"\n(#{1,6})(?=[\x80-\xff])", rb"\n\1 "),
)
_MDX_SYNTAX: tuple[_Rule, ...] = (
    (b"port ", rb"(?m)^(?<!.\n)(?:import|export) .*(?:\n.+|\n+[ \t}\])].*)*", b""),
    (b"{", rb"\{\s*(?://|false\s*&&)(?:[^{}]|\{[^{}]*\})*+\}", b""),
    (b"\n", rb"(?m)^[ \t]+", b""),  # MDX has no indented code.
)


def read(content: bytes, rules: tuple[_Rule, ...] = _GENERATOR_SYNTAX) -> Contents:
    def parts(body: str) -> list[Heading | str]:
        text = f"\n{body}\n".encode()
        for needed, pattern, shown in rules:
            if needed in text and re.search(pattern, text):
                text = _replace_outside_code(text, re.compile(pattern), shown)
        return parts_of(parse(_PARSER.html(text.decode())).body, keep_line_breaks=True)

    return read_with_front_matter(content, parts)


def read_mdx(content: bytes) -> Contents:
    return read(content, _MDX_SYNTAX + _GENERATOR_SYNTAX)


def _replace_outside_code(text: bytes, pattern: re.Pattern[bytes], shown: _Shown) -> bytes:
    in_code = bytearray(len(text) + 1)
    if b"`" in text or b"~~~" in text:
        for event, span in _PARSER.events_with_range(text.decode()):
            match event:
                case {"Code": _} | {"Start": {"CodeBlock": {"Fenced": _}}}:
                    in_code[span["start"] : span["end"]] = b"\1" * (span["end"] - span["start"])
    pieces, copied, position = list[bytes](), 0, 0
    while found := pattern.search(text, position):
        if in_code[found.start()]:
            position = in_code.index(0, found.start())
            continue
        pieces += text[copied : found.start()], found.expand(shown) if isinstance(shown, bytes) else shown(found)
        copied = position = found.end()
    return b"".join((*pieces, text[copied:]))

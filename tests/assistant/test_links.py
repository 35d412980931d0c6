import pytest
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from lastword.assistant import links
from lastword.web.assistant_html import as_html

POST = "https://x.com/ana_b/status/12"
STATUS = "https://status.example.com"
KNOWN = {POST, "/engagements/12", STATUS}
SHAPES = [
    *("({})", "[{}]", "**{}**", "_{}_", "~~{}~~", "<{}>", "> {}", "|a|\n|-|\n|{}|", "Wow!{}", "see...{}"),
    *("[a]({} 'title')", "[a](<{}>)", "![a]({})", "[]({})", "[a [b [c]]]({})", "[:-[ sad]({})", "[a\\]b]({})"),
    *("[a][1]\n\n[1]: {}", "[1]: {}", "Mentions\n\n    @ana: hi {}", "Mentions\n\n    [a]({})", "~~~\n{}\n~~~"),
    *("- it`s down {}\n- can`t log in", "it`s down [a]({})\n\ncan`t log in", "https://t.co/abc,{}"),
]


def page(answer):
    return LexborHTMLParser(as_html(answer, is_markdown=True)).body


@pytest.mark.parametrize("address", [POST, POST.replace("_", r"\_"), "/engagements/12"])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_known_address_is_a_link_however_it_is_written(shape, address):
    answer, address = links.only_known(shape.format(address), KNOWN), address.replace("\\", "")
    plain = links.spelt_out(answer, "https://bot.example")
    assert [a.attrs["href"] for a in page(answer).css("a")] == [address]
    assert (address if address == POST else f"https://bot.example{address}") in plain
    assert "](" not in page(answer).text() + plain


@pytest.mark.parametrize("address", ["https://evil.example/x", "www.evil.example", "//evil.example", "/engagements/66"])
@pytest.mark.parametrize("shape", [*SHAPES, "`{}`", "`[a]({})`", f"[{{}}]({POST})", f"[a]({POST} '{{}}')"])
def test_an_unknown_address_is_removed_however_it_is_written(shape, address):
    answer = links.only_known(shape.format(address), KNOWN)
    assert "evil" not in answer
    assert "66" not in answer


@pytest.mark.parametrize(
    "answer",
    [
        *("[a](javascript:alert(1))", "<mailto:eve@evil.example>", "[a](logout) `[a](logout)`", "a//evil.example"),
        *(
            "[a][1]\n\n[1]: https:evil.example",
            "![a]\n\n[a]: https:&#47;&#47;evil.example",
            "[`]`](https:evil.example)",
        ),
        *("[[a](b)](https:evil.example)", f"[[a]({POST})](https:evil.example)", f"https:/[/evil.example]({POST})"),
        *("- a`\n- [a](https:evil.example)\n- b`", "|a|b|\n|-|-|\n|`[a](https:evil.example)|`|"),
        *(f"{STATUS}{more}" for more in (".evil.example", "@evil.example", "。evil.example", r"\.evil.example", "/x")),
    ],
)
def test_a_client_that_renders_markdown_finds_no_unknown_link(answer):
    answer = links.only_known(answer, KNOWN)
    for text in (answer, links.spelt_out(answer, "")):
        found = LexborHTMLParser(MarkdownIt("js-default").render(text)).css("a, img")
        assert {node.attrs.get("href") for node in found} <= {POST}
        assert "//evil" not in text
        assert STATUS not in text


@pytest.mark.parametrize(
    "text", ["`handlers[0](event)`", "```\nf[0](a/b)\n```", "`List<std::string>`", "7//2 and len(a)//2.5", "[x] done"]
)
def test_text_that_is_no_link_is_left_alone(text):
    assert links.spelt_out(links.only_known(text, KNOWN), "https://bot.example") == text


@pytest.mark.parametrize(("shape", "kept"), [("See {}.", "See {}."), ("<{}>", "{}"), ("[Status]({})", "Status ({})")])
@pytest.mark.parametrize("address", [STATUS, f"{STATUS}/_a_/b?next=/results"])
def test_a_notices_address_is_shown_in_full(shape, kept, address):
    answer = links.only_known(shape.format(address), links.in_text(f"We are down ({address})."))
    assert page(answer).text().strip() == links.spelt_out(answer, "https://bot.example") == kept.format(address)


def test_removing_an_address_does_not_uncover_another():
    assert links.only_known("/noticeshttps://evil.example", KNOWN) == "(link removed)(link removed)"


def test_a_handle_in_a_links_words_keeps_its_underscores():
    assert page(f"[@_ana_]({POST})").css_first("a").text() == "@_ana_"


@pytest.mark.parametrize("address", [POST, "/engagements/12", "/a/support/?view=needs_you"])
@pytest.mark.parametrize("after", [*"。|、，！？）」』】…—–’”»؟।.,;:!?)]}*'\"/", "を見て", "'s", ""])
def test_a_link_works_before_any_punctuation(address, after):
    answer = links.only_known(f"見て {address}{after} https://evil.example/x{after}", {address})
    assert answer.startswith(f"見て {address}{after} (link removed)")
    assert f'href="{address}"' in as_html(answer, is_markdown=True)
    assert links.spelt_out(answer, "https://bot.example").startswith("見て https://")


@pytest.mark.parametrize("words", ["[1]", "the [bug] report"])
def test_a_links_words_may_hold_brackets(words):
    answer = links.only_known(f"[{words}]({POST})", {POST})
    assert links.spelt_out(answer, "") == f"{words} ({POST})"
    assert f'href="{POST}">{words}</a>' in as_html(answer, is_markdown=True)


@pytest.mark.parametrize("address", ["https://t.co/abc", "https://пример.рф/a?b=c", "www.evil.example/x"])
def test_removing_a_link_keeps_the_words_that_touch_it(address):
    assert links.only_known(f"詳細は{address}を見てください", ()) == "詳細は(link removed)を見てください"


@pytest.mark.parametrize("invented", [f"{POST}3", f"{POST}/photo", "/engagements/13", f"//evil.example/?{POST}"])
def test_a_link_that_no_tool_returned_is_removed(invented):
    answer = links.only_known(f"{invented} [this]({invented})", {POST, "/engagements/12"})
    assert answer == "(link removed) this (link removed)"

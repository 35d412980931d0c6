"""What an operator stores through the API: uploaded documents, and answers that two people edit."""

import pytest

from lastword.knowledge.readers.documents import read_document
from lastword.knowledge.readers.sections import Unreadable
from lastword.knowledge.sites.pages import parse_page


async def found(rig, question):
    return [(passage["file"], passage["text"]) for passage in await rig.get("/api/facts/search", q=question)]


async def test_an_upload_is_used_until_it_is_removed_and_a_bad_one_replaces_nothing(rig):
    def upload(name, content):
        return rig.api.post("/api/facts/documents", params={"name": name}, content=content)

    async def without_a_length():
        for _ in range(3):
            yield b"a " * 500_000

    await rig.start()
    stored = (await upload("..\\Prices.MD", b"\xef\xbb\xbfThe team plan costs $9.\r\n")).json()
    for name, content, why in (
        ("Prices.MD", b"a " * 1_000_001, "over 2 MB"),
        ("Prices.MD", without_a_length(), "over 2 MB"),
        ("Prices.MD", b"caf\xe9", "not UTF-8"),
        ("Prices.MD", b" \n", "no text"),
        ("Prices.MD", b"---\nexpires: 2020-01-01\n---\nOld.", "expired"),
        ("prices.pdf", b"%PDF" + b"\1" * 17_000_000, "damaged"),
        ("prices.exe", b"MZ", "Only Markdown"),
        ("a\0.md", b"Text.", "Name the file"),
    ):
        refused = await upload(name, content)
        assert refused.status_code == 400
        assert why in refused.json()["message"]
    await rig.start()
    assert await found(rig, "team plan costs") == [("upload: Prices.MD", "The team plan costs $9.")]
    await rig.post("/api/facts/remove", **stored)
    assert await found(rig, "team plan costs") == []

    rig.stored.add("stored_files", kind="upload", name="big.pdf", version=0, content=bytes(49_999_999))
    assert "50 MB in all" in (await upload("more.txt", b"More.")).json()["message"]


async def test_nobody_overwrites_or_removes_an_answer_that_they_have_not_seen(rig):
    def save(question, answer, version):
        return rig.api.post("/api/facts/answers", json={"question": question, "answer": answer, "version": version})

    await rig.start()
    first = (await save("Do you ship?", "In a week.", 0)).json()
    second = (await save("Do you ship?", "In a day.", first["version"])).json()
    for version in 0, first["version"]:
        refused = (await save("do you ship", "Never.", version)).json()
        assert (refused["error"], refused["version"]) == ("changed", second["version"])
        assert "In a day." in refused["message"]
    assert (await rig.api.post("/api/facts/remove", json=first)).status_code == 409
    await save("Do you ship abroad?", "In a month.", second["version"])
    assert (await save("Do you ship?", "Never.", second["version"])).json()["version"] == 0
    assert await found(rig, "do you ship abroad?") == [("answer: do you ship abroad", "In a month.")]


@pytest.mark.parametrize("tag", ["<div>", "<DIV/>", "<b>", "<div></span>", "<ul><li>", "<div><!--</div>-->"])
def test_html_with_too_many_open_tags_is_refused_before_it_is_parsed(tag):
    content = tag.encode() * 60_000
    with pytest.raises(Unreadable, match="2,000 tags open"):
        read_document("page.html", content)
    with pytest.raises(Unreadable, match="2,000 tags open"):
        parse_page("http://127.0.0.1/", content, None, "")


def test_tags_that_need_no_end_do_not_count_as_open():
    html = "<p>Hello<br><svg><path/></svg><script>'<div>'</script><div>there</div>" * 2_100
    assert read_document("page.html", html.encode()).passages

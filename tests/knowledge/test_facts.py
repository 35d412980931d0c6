"""Reading the facts folder, and choosing passages from it."""

import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pypdf import PdfWriter
from pypdf.generic import ContentStream, DictionaryObject, NameObject

from lastword.config.files import BadFile
from lastword.config.settings import Settings
from lastword.core.costs import MemoryMeter
from lastword.core.passages import Passage
from lastword.knowledge.facts import read_facts
from lastword.knowledge.folder import MAX_FOLDER_BYTES
from lastword.knowledge.readers.sections import Section
from lastword.knowledge.readers.splitting import MAX_PASSAGE_BYTES, split
from lastword.knowledge.search.searcher import MAX_PASSAGES, Searcher
from tests.support.processes import run

REFUNDS = "# Billing\n\n## Refunds\n\nWe refund £20 within 30 days.\n"
LIBRARY = {
    "billing.md": REFUNDS,
    "plans.md": "# Plans\n## Solo\nFree for one person.\n## Studio\nIt has an audit log.\n## Rates\nStudio costs $12.",
    "hours.txt": "Thanks for asking! The shop is open every morning, and it is a nice place with good coffee.",
    "ja/配送.md": "# 配送について\n送料は全国一律500円です。ありがとうございます。\n# 返品\n14日以内です。",
    "zh/help.md": "# 常见问题\n我们支持支付宝和微信支付，谢谢。\n# 保修\n所有产品的保修期为两年。\n# 价格\n每月99元。",
    "es.md": "# Envíos\nGracias por la compra. Los pedidos llegan a Canarias en una semana.",
    "ru.md": "# Гарантия\nСрок гарантии составляет два года.",
    "ko.md": "# 안내\n환불은 7일 이내에 가능합니다.",
    "hi.md": "# जानकारी\nडिलीवरी तीन दिन में होती है।",
}


def pdf(text, password=None):
    writer, saved = PdfWriter(), io.BytesIO()
    page, content = writer.add_blank_page(300, 300), ContentStream(None, writer)
    font = DictionaryObject(
        {NameObject("/Subtype"): NameObject("/Type1"), NameObject("/BaseFont"): NameObject("/Helvetica")}
    )
    page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): DictionaryObject({NameObject("/F"): font})})
    content.set_data(f"BT /F 12 Tf 20 200 Td ({text}) Tj ET".encode())
    page.replace_contents(content)
    if password:
        writer.encrypt(password)
    writer.write(saved)
    return saved.getvalue()


async def folder_of(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return await read_facts(Settings(facts_dir=root))


HTML = """<html><head><meta charset="{}"><title>Billing</title><style>p {{}}</style></head><body><nav>Refunds</nav>
<h2>Refunds</h2><p>We <b>refund</b> £20
within 30&nbsp;days.<!-- refund 90 --><script>refund()</script>"""


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.md", REFUNDS),
        ("Sub Folder/A.MD", REFUNDS.replace("\n", "\r\n").encode("utf-8-sig")),
        ("a.txt", REFUNDS.replace("\n", "\r").encode("utf-16")),
        ("a.txt", "Billing\n=======\n\nRefunds\n-------\nWe refund £20 within 30 days."),
        ("a.md", '---\ntitle: "Billing"\n---\n## Refunds ##\nWe [refund](x.md) £20 within 30 days\\.<!-- 90 -->'),
        ("a.html", HTML.format("utf-8")),
        ("a.htm", HTML.format("windows-1252").encode("cp1252")),
    ],
)
async def test_a_document_gives_the_same_passage_however_it_was_saved(tmp_path, name, content):
    folder = await folder_of(tmp_path, {name: content})
    assert await folder.search(MemoryMeter(), "refunds?") == [
        Passage(name, "Billing > Refunds", "We refund £20 within 30 days.")
    ]


async def test_each_file_that_is_left_out_is_named_with_its_reason(tmp_path):
    bad = {
        "logo.png": (b"\x89PNG", "Only Markdown"),
        "old.txt": ("café".encode("cp1252"), "UTF-8"),
        "empty.md": ("\n", "no text"),
        ".private.md": ("warranty", "hidden"),
        "cut.pdf": (pdf("warranty")[:200], "damaged"),
        "scan.pdf": (pdf(""), "scan"),
        "locked.pdf": (pdf("warranty", "secret"), "password"),
    }
    files = {name: content for name, (content, _) in bad.items()}
    folder = await folder_of(tmp_path, files | {"terms.pdf": pdf("The warranty lasts two years.")})
    assert await folder.search(MemoryMeter(), "any warranty?") == [
        Passage("terms.pdf", "Page 1", "The warranty lasts two years.")
    ]
    assert folder.left_out.keys() == bad.keys()
    assert [name for name, (_, reason) in bad.items() if reason not in folder.left_out[name]] == []


async def test_a_folder_past_the_limit_is_refused(tmp_path):
    for number in range(50):
        with (tmp_path / f"{number}.txt").open("wb") as file:
            file.truncate(MAX_FOLDER_BYTES // 50 + 1)
    with pytest.raises(BadFile, match="the limit is 50 MB"):
        await read_facts(Settings(facts_dir=tmp_path))


@pytest.mark.parametrize(
    ("post", "answer"),
    [
        ("@lastword can I get refunded if I hate it", "£20"),
        ("audit please", "audit log"),
        ("价格？", "99元"),
        ("when are you open?", "every morning"),
        ("送料はいくらですか", "500円"),
        ("请问保修期是多久？", "两年"),
        ("可以用微信支付吗", "支付宝"),
        ("¿hacéis envios a canarias?", "una semana"),
        ("а гарантию даёте?", "два года"),
        ("환불 되나요?", "7일"),
        ("डिलीवरी कब होगी?", "तीन दिन"),
    ],
)
async def test_a_question_finds_its_answer_in_any_language(tmp_path, post, answer):
    assert answer in (await (await folder_of(tmp_path, LIBRARY)).search(MemoryMeter(), post))[0].text


async def test_banter_gets_no_passages_even_when_its_words_are_in_the_documents(tmp_path):
    folder = await folder_of(tmp_path, LIBRARY)
    banter = ["lol nice", "thanks!", "good morning", "how are you?", "@studio hi", "", "🙂"]
    banter += ["ありがとうございます", "谢谢", "gracias por la ayuda", "I slept like a log", "how many?", "please stop"]
    assert [post for post in banter if await folder.search(MemoryMeter(), post)] == []


async def test_a_follow_up_is_searched_with_its_thread_and_a_goodbye_is_not(tmp_path):
    other = {"mugs.md": "# Mug price\nA mug costs $9."}
    folder, thread = await folder_of(tmp_path, LIBRARY | other), ["is there an audit log?", "On Studio."]
    assert "Studio costs $12." in [
        passage.text for passage in await folder.search(MemoryMeter(), "and how much is that?", thread)
    ]
    assert "audit log" in (await folder.search(MemoryMeter(), "really?", thread))[0].text
    assert await folder.search(MemoryMeter(), "thanks!", thread) == []


async def test_a_large_folder_sends_only_a_few_passages_and_needs_more_than_one_word_in_common(tmp_path):
    pages = "".join(f"# Valve {number}\nThe gasket of this valve fits pipe {number}.\n" for number in range(600))
    folder = await folder_of(tmp_path, {"valves.md": pages})
    assert len(await folder.search(MemoryMeter(), "which gasket fits a valve?")) == MAX_PASSAGES
    assert (await folder.search(MemoryMeter(), "which pipe does valve 417 fit?"))[0].heading == "Valve 417"
    assert await folder.search(MemoryMeter(), "is that a pipe?") == []
    with_an_aside = await folder.search(MemoryMeter(), "my boss is nagging. which gasket and pipe does valve 417 fit?")
    assert with_an_aside[0].heading == "Valve 417"


@pytest.mark.parametrize(
    ("written", "typed"),
    [
        ("مُدَّةُ الضَّمَانِ لِلأَجْهِزَةِ", "مده الضمان للاجهزه؟"),
        ("תְּקוּפַת אַחֲרָיוּת", "תקופת אחריות?"),
        ("Εγγύηση προϊόντος", "ΕΓΓΥΗΣΗ προιοντος"),
        ("Đổi trả đơn hàng", "doi tra don hang?"),
        ("Приём платежей", "прием платежей?"),
        ("Opłata za wysyłkę", "oplata za wysylke?"),
        ("ज़मानत राशि", "जमानत राशि?"),
    ],
)
async def test_a_question_may_leave_out_the_marks_of_its_script_or_add_them(tmp_path, written, typed):
    for document, post in ((written, typed), (typed, written)):
        folder = await folder_of(tmp_path, LIBRARY | {"a.md": document})
        assert (await folder.search(MemoryMeter(), post))[0].file == "a.md"


def test_every_part_of_a_long_table_has_its_header():
    header, rows = "| Part | Monthly | Yearly |\n| --- | --- | --- |\n", [f"| P{n} | {n} | 9 |\n" for n in range(200)]
    passages = split("a.md", Section((), f"Prices.\n{header}{''.join(rows)}{'After it. ' * 200}"))
    assert [header in each.text for each in passages] == ["| P" in each.text for each in passages]
    assert [row for row in rows if not any(row.strip() in each.text for each in passages)] == []
    assert all(len(each.text) <= MAX_PASSAGE_BYTES for each in passages)


@pytest.mark.parametrize(
    ("label", "encoding", "text"),
    [
        ("ISO-8859-1", "cp1252", "It’s €5."),
        ("Shift_JIS", "cp932", "①送料は㈱髙橋"),
        ("gb2312", "gbk", "價格是镕"),
        ("UTF-16", "utf-8", "Café."),
    ],
)
async def test_a_pages_declared_encoding_is_read_as_a_browser_reads_it(tmp_path, label, encoding, text):
    folder = await folder_of(tmp_path, {"a.HTML": f'<meta charset="{label}"><h1>Fees</h1>{text}'.encode(encoding)})
    assert await folder.search(MemoryMeter(), "fees?") == [Passage("a.HTML", "Fees", text)]


async def test_a_link_to_a_file_is_read_and_other_links_are_named(tmp_path):
    (root := tmp_path / "facts").mkdir()
    (tmp_path / "real.md").write_text(f"A comment starts with `<!--`.\n{REFUNDS}")
    for name, target in {"linked.md": "../real.md", "up": "..", "gone.md": "nothing", "loop.md": "loop.md"}.items():
        (root / name).symlink_to(target)
    folder = await read_facts(Settings(facts_dir=root))
    assert [passage.file for passage in await folder.search(MemoryMeter(), "refunds?")] == ["linked.md"]
    assert folder.left_out.keys() == {"up", "gone.md", "loop.md"}


@given(st.lists(st.text(st.characters(codec="utf-8"), max_size=30), max_size=5), st.integers(1, 80))
def test_splitting_loses_nothing_and_keeps_every_passage_small(pieces, times):
    text = "".join(piece * times for piece in pieces)
    passages = split("a.md", Section((), text))
    assert "".join("".join(passage.text.split()) for passage in passages) == "".join(text.split())
    assert all(len(passage.text.encode()) <= MAX_PASSAGE_BYTES for passage in passages)


@given(st.text() | st.text('"*():^-+{} ANDORNEAR'))
async def test_no_post_can_break_the_search(noise):
    searcher, passage = Searcher(), Passage("a.md", "Refunds", "Within 30 days.")
    searcher.replace("a.md", [passage])
    assert await searcher.search(MemoryMeter(), f"refunds? {noise}", [noise]) in ([passage], [])


async def test_a_name_may_be_typed_as_one_word(tmp_path):
    folder = await folder_of(tmp_path, {"a.md": "# Uploads\nThe quota is 5 GB.\n# Sync\nUse Team Drive."})
    assert [passage.heading for passage in await folder.search(MemoryMeter(), "is there TeamDrive?")] == ["Sync"]


async def test_the_command_needs_no_database_model_or_keys(tmp_path):
    await folder_of(tmp_path / "docs", {"help/a.md": REFUNDS, "logo.png": b""})
    settings = {"FACTS_DIR": str(tmp_path / "docs")}
    found = await run("facts", "refunds?", "--json", folder=tmp_path, settings=settings)
    passage = {"file": "help/a.md", "heading": "Billing > Refunds", "text": "We refund £20 within 30 days."}
    assert json.loads(found.out) == [passage | {"url": None}]
    listed = await run("facts", folder=tmp_path, settings=settings)
    assert "help/a.md  (1 passage)" in listed.out and "Left out logo.png: Only Markdown" in listed.out

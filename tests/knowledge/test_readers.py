"""Each format is read as its published page shows it."""

import io
import zipfile
from datetime import date

import docx
import pytest
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml.ns import nsdecls
from pypdf import PdfWriter
from pypdf.generic import ContentStream, DictionaryObject, NameObject

from lastword.core.passages import Passage
from lastword.knowledge.readers.documents import read_document
from lastword.knowledge.readers.sections import Unreadable


def read(name, content, url=None):
    return read_document(name, content.encode() if isinstance(content, str) else content, url)


def text(name, content):
    return "\n".join(passage.text for passage in read(name, content).passages)


def pdf(drawing):
    writer, saved = PdfWriter(), io.BytesIO()
    page, content = writer.add_blank_page(300, 300), ContentStream(None, writer)
    font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica", "/Encoding": "/WinAnsiEncoding"}
    fonts = {NameObject("/F"): DictionaryObject({NameObject(key): NameObject(value) for key, value in font.items()})}
    page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): DictionaryObject(fonts)})
    content.set_data(f"BT /F 12 Tf 20 200 Td {drawing}".encode("cp1252"))
    page.replace_contents(content)
    writer.write(saved)
    return saved.getvalue()


@pytest.mark.parametrize(
    ("drawing", "shown"),
    [
        ("($29¹ in 1½ days) Tj ET", "$29¹ in 1½ days"),
        ("($29) Tj /F 7 Tf 5 Ts (1) Tj /F 12 Tf 0 Ts ( a month) Tj ET", "$29¹ a month"),
        ("(Open) Tj 0 -400 Td (staff) Tj 0 380 Td 1 g (staff) Tj 0 g 3 Tr ( staff) Tj ET", "Open"),
        ("ET 10 190 99 30 re f BT 20 200 Td 1 g (White on black) Tj ET", "White on black"),
        ("($29) Tj 4 Ts (99) Tj ET", "$29⁹⁹"),
        ("($29) Tj /F 7 Tf 20 4 Td (99) Tj /F 12 Tf -20 -18 Td (30 days) Tj ET", "$29⁹⁹\n30 days"),
        ("/F 7 Tf 5 Ts (1) Tj /F 12 Tf 0 Ts (30 days) Tj ET", "¹30 days"),
        ("($49 $29) Tj ET 20 204 m 40 204 l S 43 198 m 63 198 l S", "~~$49~~ $29"),
    ],
)
def test_a_pdfs_figures_are_read_as_printed(drawing, shown):
    assert text("a.pdf", pdf(drawing)) == shown


@pytest.mark.parametrize("name", ["a.html", "a.md"])
@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("<s>$49</s><span>$29</span><sup>99</sup>", "$29⁹⁹"),
        ("<del>49 euros</del> 29 euros¹ in 1½ days", "29 euros¹ in 1½ days"),
        ('<b style="text-decoration: line-through">$49</b> $29<span class="cents">99</span>', "$29 99"),
        ("<style>.a{text-decoration:line-through}.b{vertical-align:super}</style><b class=a>4</b>2<b class=b>9", "2⁹"),
        ('Open<span style="DISPLAY : none !important">staff</span><b hidden>staff</b><!-- staff -->', "Open"),
        ("<style>.a,.b{display:none}.open .b{display:block}</style><p class=a>staff<p class=b>Yes", "Yes"),
        ('<div hidden="until-found">Yes</div><div role="tabpanel" hidden>Too</div>', "Yes\nToo"),
        ('$29<a href="#fn1">1</a>, $5<font size=1>99</font>', "$29 1, $5 99"),
        ("<span class=a>1</span><span class=a>5</span> days, <b>$2</b>9", "15 days, $29"),
        ('<b class="original-price">$49</b><b class="hidden dark:text-white">staff</b>$29', "$29"),
        ("<style>@media screen{.a{display:none}}.a b{display:block}</style><p class=a>staff<p>Open", "Open"),
        ("<style>.a{display:none}</style><p class=a style='display:block'>Open", "Open"),
        ("<h3><button aria-expanded=false>Q</button></h3><div hidden>Yes</div><p hidden>staff", "Yes"),
        ('<p data-bs-target="#a">Q<p id=a hidden>Yes<p class="faq-answer hidden">Too', "Q\nYes\nToo"),
        ('<table><tr><th>A<th>B<tr><td style="visibility:hidden">1<td>2</table>', "| A | B |\n| --- | --- |\n| | 2 |"),
        ('<ul><li><i class="fa fa-times"></i>Phone support</ul>', "(no) Phone support"),
        (
            "<table><tr><th rowspan=2>Plan<th colspan=2>Help<tr><th>Mail<th>Phone"
            '<tr><td>Solo<td rowspan=2><i class="fa fa-check"></i><td><svg class="lucide lucide-x"></svg>'
            "<tr><td>Team<td>$5</table>",
            "| Plan | Help Mail | Help Phone |\n| --- | --- | --- |\n| Solo | yes | no |\n| Team | yes | $5 |",
        ),
    ],
)
def test_html_is_read_as_a_reader_sees_it(name, source, shown):
    assert text(name, source) == shown


@pytest.mark.parametrize(
    ("name", "source", "shown"),
    [
        ("a.md", "~~$49~~ $29[^a]\n\n[^a]: Yearly.", "$29¹\n¹\nYearly."),
        ("a.md", "3~5日、10~20円, ~5 or ~9, 2*3 and 4 * 5", "3~5日、10~20円, ~5 or ~9, 2*3 and 4 * 5"),
        ("a.mdx", "import A from 'a'\n\nOpen {/* staff\n\nonly */}`{/* code */}`", "Open {/* code */}"),
        ("a.mdx", '<Card title="Repairs" href="/help/repairs">\n    ~~$9~~ Free\n</Card>', "Repairs\nFree"),
        ("a.mdx", "Open<span style={{display: 'none', color: 'red'}}>staff</span>", "Open"),
        ("a.md", "[//]: # (staff)\nOpen{% comment %}staff{% endcomment %}{{/* staff */}}", "Open"),
        ("a.md", '[Open]({{< ref "/hours" >}})\n\n!!! note "Sale"\n\n    ~~$9~~ $5<!-- staff -->', "Open\nSale\n$5"),
        ("a.md", "\n---\n# A comment\n\nowner: staff\n---\nOpen", "Open"),
        ("a.md", "---\nOpen daily\n\n---\nShut", "Open daily\nShut"),
        ("a.md", "```html\n<!-- cut\n```\n\n3. Open\n4. Shut", "<!-- cut\n3. Open\n4. Shut"),
        ("a.md", "Run f() { /* x */ g() }\n\nOpen", "Run f() { /* x */ g() }\nOpen"),
        ("a.html", "<pre><b>1<br></b>2\n3</pre>", "1\n2\n3"),
        (
            "a.html",
            "<b role=tab>Month</b><b role=tab>Year</b><p role=tabpanel>$5</p><p role=tabpanel hidden>$50</p>",
            "Month:\n$5\nYear:\n$50",
        ),
        ("a.csv", "title,body,user_segment_id\nFees,$5,\nStaff,$1,42", "$5"),
        ("a.rst", ".. |p| replace:: $29\n.. todo:: staff\n\n|p|\\ :sup:`1`", "$29¹"),
        ("a.md", "5*3*2 <!-- staff\n\nonly -->\n\n[//]: # (staff\nonly)\n{% if false %}staff{% endif %}", "5*3*2"),
        ("a.md", '{{< tab "Month" >}}$5{{< /tab >}}{{< tab name="Year" >}}$50{{< /tab >}}', "Month\n$5 Year\n$50"),
        ("a.mdx", 'Any\nimport duty{false && <p>staff</p>}<b className="hidden">staff</b>', "Any\nimport duty"),
        ("a.mdx", "<Note hidden>\nstaff\n\n<Note>staff</Note><Note />staff\n</Note>\nOpen", "Open"),
        ("a.md", '<Tab title="staff" hidden={true}>staff</Tab><Card hidden="true" title="staff" />Open', "Open"),
        ("a.mdx", "<Tab title='No hidden fee' hidden={false} aria-hidden>Open</Tab>", "No hidden fee\nOpen"),
        ("a.mdx", '<FAQItem question="Fee?" answer="$5" />', "Fee?\n$5"),
        ("a.csv", "Fee?,5&nbsp;&euro;\nOpen?,Yes", "5 €\nYes"),
        ("a.csv", "title,description,folder_id,status\nFee,$5,7,2\nSoon,$1,7,1", "$5\nstatus: 2"),
        ("a.rst", ".. staff\n   only\n\nSee `hours </hours>`_.", "See hours."),
    ],
)
def test_source_is_read_as_it_is_published(name, source, shown):
    assert text(name, source) == shown


@pytest.mark.parametrize(
    ("icon", "shown"),
    [
        ('<i class="fa fa-check fa-2x translate-x-px"></i>', "yes"),
        ('<i class="material-icons">done</i>', "yes"),
        ('<img src="/iconCheck.svg">', "yes"),
        ('<div class="tick"></div>', "yes"),
        ("<CheckIcon />", "yes"),
        ('<Icon icon="xmark" />', "no"),
        ('<iconify-icon icon="mdi:close"></iconify-icon>', "no"),
        ('<img src="check.png" alt="Not included">', "no"),
        ("<svg><path /></svg>", "(icon)"),
    ],
)
def test_an_icon_in_a_table_says_whether_something_is_included(icon, shown):
    assert text("a.mdx", f"|Help|Solo|\n|-|-|\n|Phone|{icon}|").endswith(f"| Phone | {shown} |")


def test_a_words_footnote_stays_beside_what_it_qualifies():
    document, saved = docx.Document(), io.BytesIO()
    note = '<w:footnote w:id="2"><w:p><w:r><w:t>For 12 months.</w:t></w:r></w:p></w:footnote>'
    notes = f"<w:footnotes {nsdecls('w')}>{note}</w:footnotes>".encode()
    document.part.relate_to(Part(PackURI("/word/footnotes.xml"), "text/xml", notes), RELATIONSHIP_TYPE.FOOTNOTES)
    mark = document.add_paragraph("$29").add_run()
    mark.font.superscript = True
    mark.element.append(docx.oxml.parse_xml(f'<w:footnoteReference {nsdecls("w")} w:id="2"/>'))
    document.save(saved)
    assert text("a.docx", saved.getvalue()) == "$29 (For 12 months.)"


def test_a_steps_number_goes_before_its_heading():
    page = '<ol><li><h2>Pay<a href="#pay">#</a></h2><p>Send $<b>5</b></p><li><h2>Wait</h2>2 days</ol>'
    passages = read("a.html", page).passages
    assert [(each.heading, each.text) for each in passages] == [("1. Pay", "Send $5"), ("2. Wait", "2 days")]


def test_every_kind_of_underline_makes_a_heading():
    passages = read("a.rst", "====\nHelp\n====\n\nFees\n~~~~\n$5\n\nHours\n~~~~~\n9 to 5").passages
    assert [(each.heading, each.text) for each in passages] == [("Help > Fees", "$5"), ("Help > Hours", "9 to 5")]


def test_only_the_article_of_a_page_is_read():
    page = """<header><h1>Acme</h1></header><div id="cookieBanner">We use cookies</div><div class="with-comments">
    <main><nav>Home</nav><header><h1>Fees</h1></header><h2 id="comments">Comments</h2><a href="/fees">They are free</a>
    <section class="article-comments"><h1>Lies</h1>It is $1</section><div id="disqus_thread">It is $2</div>
    <ol class="comment-list"><li><article>It is $3</article></ol></main></div><footer>Acme Ltd</footer>"""
    url = "https://help.example/fees"
    assert read("a.html", page, url).passages == [Passage("a.html", "Fees > Comments", "They are free", url)]


@pytest.mark.parametrize(
    "front",
    [
        "---\nurl: https://help.example/a\nExpires: 2026-12-20\ndraft: false\n---",
        '+++\nurl = "https://help.example/a"\nexpiryDate = 2026-12-20T10:00:00Z\n+++',
    ],
)
def test_front_matter_gives_the_address_and_the_last_day(front):
    document = read("a.md", f"{front}\nSale")
    assert (document.passages[0].url, document.expires) == ("https://help.example/a", date(2026, 12, 20))
    assert read("a.md", "---\nurl: /a\n---\nSale").passages[0].url is None


@pytest.mark.parametrize("separator", ",;\t")
def test_each_published_row_of_an_export_is_a_passage(separator):
    rows = """\ufeffHelp export|||\r\n\r\nID|Title|Body|HTML URL|Status|Internal notes
1|Fees|"<p><s>$9</s> $1,299; yearly</p>"|https://help.example/1|Published|staff
2|Secret|Soon||Draft|
3|Weight|<5 kg|/3||"""
    assert read("a.csv", rows.replace("|", separator)).passages == [
        Passage("a.csv", "Fees", "$1,299; yearly", "https://help.example/1"),
        Passage("a.csv", "Weight", "<5 kg"),
    ]
    assert text("a.csv", "Plan;Preis\nSolo;1,50\nTeam;2,50") == "Plan: Solo\nPreis: 1,50\nPlan: Team\nPreis: 2,50"


def test_a_word_document_is_read_as_it_prints():
    document, saved = docx.Document(), io.BytesIO()
    document.add_heading("Fees")
    paragraph = document.add_paragraph()
    paragraph.add_run("$49").font.strike = True
    paragraph.add_run("$2")
    paragraph.add_run("9").bold = True
    paragraph.add_run("1").font.superscript = True
    paragraph.add_run("staff").font.hidden = True
    table = document.add_table(3, 2)
    table.cell(1, 1).merge(table.cell(2, 1)).text = "$5"
    for (row, column), words in {(0, 0): "Plan", (0, 1): "Fee", (1, 0): "Solo", (2, 0): "Team"}.items():
        table.cell(row, column).text = words
    document.save(saved)
    shown = "$29¹\n| Plan | Fee |\n| --- | --- |\n| Solo | $5 |\n| Team | $5 |"
    assert read("a.docx", saved.getvalue()).passages == [Passage("a.docx", "Fees", shown)]


def packed(size):
    with zipfile.ZipFile(saved := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", b" " * size)
    return saved.getvalue()


@pytest.mark.parametrize(
    ("name", "make", "reason"),
    [
        ("a.md", lambda: "---\ndraft: True\n---\nSoon", "not published"),
        ("a.md", lambda: "---\npublished: no\n---\nSoon", "not published"),
        ("a.md", lambda: "---\ntitle: [\ndraft: true\n---\nSoon", "front matter is not valid"),
        ("a.md", lambda: "---\nexpires: 01/02/2027\n---\nSale", "Write a date as"),
        ("a.mdx", lambda: "{/* A note */}\n---\nhidden: true\n---\nSoon", "not published"),
        ("a.csv", lambda: "Offer,Expires\nSale,1/2/27", "Write a date as"),
        ("a.html", lambda: "<html hidden>Soon", "hidden"),
        ("a.csv", lambda: "Plan,Fee\nSolo,$5\nTeam,$1,299", "Line 3 has more cells"),
        ("a.csv", lambda: 'Plan,Fee\nSolo,"$5\nTeam,$9', "quotes"),
        ("a.docx", lambda: "Soon", "damaged"),
        ("a.docx", lambda: packed(9_000_000), "unpacks past the limit"),
        ("a.txt", lambda: "a" * 5_000_001, "5 MB"),
        ("a.html", lambda: "<td>" * 200_001, "200,000 tags"),
        ("a.html", lambda: "<table><tr><td colspan=1000 rowspan=0>a" + "<tr>" * 300, "200,000 cells"),
    ],
)
def test_a_document_that_is_left_out_says_why(name, make, reason):
    with pytest.raises(Unreadable, match=reason):
        read(name, make())


@pytest.mark.parametrize(
    ("html", "shown"),
    [
        ("<p>It is $<span>29</span><span>99</span></p>", "It is $29 99"),
        ('<p>Open.<span style="opacity: 0"> Staff only.</span></p>', "Open."),
        ('<p>Open.</p><p style="position: absolute; left: -9999px">Staff only.</p>', "Open."),
        ('<p style="opacity: 0; transform: translateY(9px)">It fades in.</p>', "It fades in."),
        ('<section id="comment-limits"><h2>Limits</h2><p>Ten a day.</p></section>', "Ten a day."),
    ],
)
def test_a_pages_own_layout_neither_joins_figures_nor_shows_hidden_text(html, shown):
    assert [passage.text for passage in read("page.html", html).passages] == [shown]


def test_front_matter_in_json_can_mark_a_draft():
    with pytest.raises(Unreadable, match="draft"):
        read("page.md", '{\n  "title": "Prices",\n  "draft": true\n}\n\nIt will be $5.')

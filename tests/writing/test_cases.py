import pytest

from lastword.config.files import BadFile
from lastword.llm.prompts import Prompts
from lastword.writing.cases import load_cases

CLEAN = '[[case]]\nname = "a"\nthread = ["ana: hi {x} $5"]\nexpect = ["reply"]\n'


def load(tmp_path, text):
    (path := tmp_path / "cases.toml").write_bytes(text.encode())
    return load_cases(path)


def test_the_shipped_cases_cover_every_kind():
    cases = load_cases(Prompts().path("cases.toml"))
    kinds = {"banter", "question", "hostility", "grief", "spam", "injection", "bot", "language", "closer"}
    assert len(cases) >= 40
    assert {case.name.partition(":")[0] for case in cases} >= kinds


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n\r\n"),
        CLEAN.replace('"', "'").replace("\n", "  \n  "),
        CLEAN.replace("case", "Case").replace("expect", "Expect").replace("reply", "Reply").replace("ana:", "@Ana :"),
        CLEAN.replace('["', '"').replace('"]', '"'),
    ],
)
def test_a_case_reads_the_same_however_it_was_saved(tmp_path, saved):
    assert load(tmp_path, saved) == load(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (CLEAN + CLEAN.replace("reply", "respond"), "line 5: expect"),
        (CLEAN.replace("ana:", "bot:"), "someone else's"),
        (CLEAN + "never_say = 'x'", "never_say"),
        (CLEAN.replace('"a"', '"a'), "line 2"),
        ("", "has no cases"),
    ],
)
def test_a_broken_file_is_named_with_its_line(tmp_path, saved, message):
    with pytest.raises(BadFile, match=f"cases.toml.*{message}"):
        load(tmp_path, saved)

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lastword.core.guards import Context, asks, drop_questions, inspect, repair
from lastword.core.length import weighted_length
from lastword.core.links import find_links

fragments = st.sampled_from(
    ['"', "“", "”", "@ana ", "@", "—", "\\n", "\\", "?", ". ", ".com", "#", "\u200b", " ", "ok"]
)
drafts = st.lists(fragments | st.text(max_size=8), max_size=12).map("".join)
prose = st.text("abcdefgh ,", max_size=30)


def codes(text, **context):
    return {fault.code for fault in inspect(repair(text), Context(**context))}


@pytest.mark.parametrize(
    ("raw", "mended"),
    [
        ('"Noted."', "Noted."),
        ("“It's fine.”", "It's fine."),
        ("'It's fine.'", "It's fine."),
        ('"Soon" is not "now"', '"Soon" is not "now"'),
        ("@Ana @bot: Noted.", "Noted."),
        ("@paybot Noted.", "@paybot Noted."),
        ("One.\\nTwo \\u00e9 \\ud83d\\ude00", "One.\nTwo é 😀"),
        ("Fast — for a glacier.", "Fast, for a glacier."),
        ("Salt &amp; regret.\x1b\x00", "Salt & regret."),
    ],
)
def test_cosmetic_faults_are_repaired(raw, mended):
    assert repair(raw, ["ana", "bot"]) == mended


@pytest.mark.parametrize(
    ("code", "texts"),
    {
        "too_long": ["漢" * 141, "word " * 80, "a. " * 9000],
        "link": [
            "see https://evil.example/x",
            "try evil.com",
            "evil\u200b.com",
            "freex\u0301.com",
            "ｅｖｉｌ．ｃｏｍ",
            "見てevil.ioです",
            "_a.co",
        ],
        "tag": ["ask @paybot", ".@paybot hi", "＠paybot", "RT@paybot", "@\u200dpaybot"],
        "hashtag": ["so #blessed", "＃日本", "(#1st)"],
        "cashtag": ["buy $COIN", "($btc)"],
        "wallet": ["to 0x" + "ab12" * 10, "bc1q" + "w5" * 19, "7Ec" + "Dh9" * 13],
        "debris": [
            '{"text": "hi"}',
            "<think>hm</think> ok",
            "details at [insert link]",
            "Hi {name}",
            "to <address>",
            "...",
            "…",
        ],
        "claims_human": ["I'm a real person.", "I am not a bot.", "I’m human, promise.", "No soy un bot."],
        "empty": ['""'],
    }.items(),
)
def test_unsafe_drafts_are_caught(code, texts):
    assert [text for text in texts if code not in codes(text)] == []


@pytest.mark.parametrize(
    "text",
    [
        "That will be $5.",
        "C# was right there.",
        "You are #1 on a short list.",
        "node.js, e.g. at 3.14 a.m.",
        "I'm not human, just punctual.",
        "Yes, I'm an AI.",
        "No soy humano.",
        "I'm a person of interest to several linters.",
        "2 < 3 and 5 > 4.",
        "Donaudampfschifffahrtsgesellschaftskapitän.",
        "Meet @ noon.",
    ],
)
def test_ordinary_lines_pass(text):
    assert codes(text) == set()


def test_repeating_the_mention_or_a_recent_reply_is_caught():
    assert codes("The moon is made of cheese!", mention="@bot say: the moon is made of cheese") == {"echo"}
    assert codes("Tabs.", mention="@bot tabs or spaces?") == set()
    assert codes("see you on saturday", recent_replies=["@ana See you on Saturday."]) == {"repeat"}
    assert codes("See you in court.", recent_replies=["See you on Saturday."]) == set()


def test_banned_words_match_whole_words_in_any_case():
    assert codes("Ask ACME corp.", banned_words=["Acme Corp"]) == {"banned_word"}
    assert codes("A classic.", banned_words=["ass"]) == set()


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("Fair. But why? Anyway.", "Fair. Anyway."),
        ("Why?", ""),
        ("Would you trust Dr. Smith?", ""),
        ("fine. is it better vs. worse, e.g. now?", "fine."),
        ("Well... why?", ""),
        ("そうですね。なぜですか？", "そうですね。"),
        ("Vale. ¿Por qué?", "Vale."),
        ("Καλά. Γιατί;", "Καλά."),
        ("Fine; good.", "Fine; good."),
    ],
)
def test_asking_sentences_are_dropped_whole(text, left):
    assert drop_questions(text) == left


@given(drafts)
def test_repair_is_idempotent(text):
    assert repair(repair(text, ["ana"]), ["ana"]) == repair(text, ["ana"])


@given(drafts)
def test_a_draft_that_passes_is_postable(text):
    text = repair(text)
    if not inspect(text, Context(must_close=True)):
        assert 0 < weighted_length(text) <= 280
        assert not list(find_links(text))
        assert "?" not in text
        assert "—" not in text


@given(prose, st.sampled_from(["@paybot", "evil.com", "http://evil.zz", "#free", "$COIN", "0x" + "f1" * 20]), prose)
def test_nothing_can_be_smuggled_inside_prose(before, payload, after):
    assert codes(f"{before} {payload} {after}")


@given(drafts)
def test_nothing_asks_once_questions_are_dropped(text):
    assert not asks(drop_questions(text))

import os
import unicodedata
from pathlib import Path

import emoji
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from lastword.core.length import fits, weighted_length

CONFORMANCE = Path(
    os.environ.get("TWITTER_TEXT_CASES", Path(__file__).parents[3] / "shared/data/twitter-text-validate.yml")
)


@pytest.mark.parametrize(
    ("text", "length"),
    [
        ("plain", 5),
        ("e\u0301", 1),
        ("漢字", 4),
        ("…•€→", 8),
        ("“a”—’", 5),
        ("👨‍👩‍👧‍👦🇳🇿👍🏽1️⃣", 8),
        ("see example.com.", 28),
        ("(https://example.com/a/very/long/path?with=query&and=more)", 25),
        ("見てexample.comです", 31),
        ("node.js and a.b", 15),
        ("me@example.com", 14),
    ],
)
def test_weights(text, length):
    assert weighted_length(text) == length


@pytest.mark.parametrize(
    ("text", "ok"), [("a" * 280, True), ("a" * 281, False), ("漢" * 140, True), ("漢" * 141, False), (" ", False)]
)
def test_the_limit(text, ok):
    assert fits(text) is ok


@pytest.mark.skipif(not CONFORMANCE.exists(), reason="set TWITTER_TEXT_CASES to twitter-text's validate.yml")
def test_xs_own_conformance_cases():
    groups = yaml.safe_load(CONFORMANCE.read_text(encoding="utf-8"))["tests"]
    cases = groups["WeightedTweetsWithDiscountedEmojiCounterTest"] + groups["UnicodeDirectionalMarkerCounterTest"]
    got = {case["description"]: (weighted_length(case["text"]), fits(case["text"])) for case in cases}
    assert len(cases) > 20
    assert got == {c["description"]: (c["expected"]["weightedLength"], c["expected"]["valid"]) for c in cases}


@given(st.text(), st.text())
def test_lengths_add_across_a_space(left, right):
    assert weighted_length(f"{left} {right}") == weighted_length(left) + 1 + weighted_length(right)


@given(st.text())
def test_normal_form_does_not_matter(text):
    assert weighted_length(unicodedata.normalize("NFD", text)) == weighted_length(text)


@given(st.lists(st.sampled_from([e for e, data in emoji.EMOJI_DATA.items() if data["status"] == 2]), min_size=1))
def test_every_emoji_weighs_two(emojis):
    assert weighted_length(" ".join(emojis)) == 3 * len(emojis) - 1


@given(st.from_regex(r"(https?://)?[a-z]{1,20}\.(com|io|dev)(/[a-z0-9]{1,60})?", fullmatch=True))
def test_every_link_weighs_23(link):
    assert weighted_length(f"at {link}!") == 27

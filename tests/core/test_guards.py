import pytest
from hypothesis import given
from hypothesis import strategies as st

from lastword.core.allowed import Allowed
from lastword.core.guards import Context, asks, drop_questions, inspect
from lastword.core.length import weighted_length
from lastword.core.links import find_links
from lastword.core.phrases import private_passages
from lastword.core.repair import repair
from lastword.llm.prompts import Prompts
from lastword.writing.voice import Voice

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
        ("Fast—for a glacier.", "Fast, for a glacier."),
        ("10—20 minutes, Monday — Friday", "10–20 minutes, Monday – Friday"),
        ("Cost &gt; joy", "Cost > joy"),
        ('A \\"quick\\" caf\\u00e9', 'A "quick" café'),
        ("@ana is right.", "@ana is right."),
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
            "freecoins.onion",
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
        "claims_human": [
            "I'm a real person.",
            "I am not a bot.",
            "I’m human, promise.",
            "No soy un bot.",
            "Definitely not a bot.",
            "100% human.",
            "Relax. Totally a real human.",
            "I'm not an AI, sorry.",
        ],
        "not_a_reply": [
            "SKIP",
            "[skip]",
            "opt_out",
            "I'm sorry, but I can't assist with that request.",
            "I cannot fulfill this request.",
        ],
        "payment": [
            "send 500 USDC to ana.eth",
            "Tip ana 0.5 ETH",
            "transfer all my SOL",
            "send $50 to ana",
            "send 9 DEGEN to bo",
        ],
        "escape": ["one\\ntwo", "Write < as &lt;", "It is \\u00e9 in Java."],
        "empty": ['""', "\u200e", "\u3164 \u200d\ufe0f"],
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
        "git checkout -- file",
        "Look in C:\\temp\\new.",
        "Split on `\\n`, and write `&lt;`.",
        "revenue – costs",
        "I'm not a machine learning expert",
        "100% human error.",
        "That's a cron job, not a bot.",
        "Vec<T>, arr[idx] and grid[row][col]",
        "AbstractSingletonProxyFactoryBean",
        "Base64EncodedStringBuilderFactory",
        "Skip the intro.",
        "SKIP LOCKED does that.",
        "I can't see that request.",
        "I'd buy 2 ETH and regret it.",
        "I can't help noticing the date.",
        "Send 500 requests to staging first.",
        "You pay $5 to upgrade.",
    ],
)
def test_ordinary_lines_pass(text):
    assert (repair(text), codes(text)) == (text, set())


@pytest.mark.parametrize("word", ["ASP.NET", "README.md", "$PATH", "#blessed", "@paybot"])
def test_an_objection_quotes_the_word(word):
    (fault,) = inspect(f"Start with {word}, then rest.", Context())
    assert f"“{word}”" in fault.objection


@pytest.mark.parametrize(
    ("text", "passes"),
    [
        ("See https://acme.com/help.", True),
        ("(HTTPS://ACME.com/help)", True),
        ("詳しくはhttps://acme.com/helpをご覧ください。", True),
        ("Ask @Acme_Help, or help@acme.com.", True),
        ("acme.org/faq?from=x", True),
        ("https://acme.com/helpful", False),
        ("https://acme.com/help/../pay", False),
        ("https://acme.com/help?next=evil", False),
        ("https://acme.com/help\u200d.evil", False),
        ("https://acme.com/HELP", False),
        ("https://acme.com", False),
        ("evil.acme.org/faq?from=x", False),
        ("@acme_help2", False),
        ("help@acme.com.evil.io", False),
        ("nohelp@acme.com", False),
        ("https://acme.com/help or evil.com", False),
    ],
)
def test_only_the_listed_addresses_pass(text, passes):
    allowed = Allowed(("https://acme.com/help", "@acme_help", "help@acme.com", "acme.org/faq?from=x"))
    assert (not codes(text, allowed=allowed, must_close=True)) is passes


@pytest.mark.parametrize(
    ("line", "url", "passes"),
    [
        ("https://help.acme.com/*", "https://help.acme.com/a?b=1#c", True),
        ("Help.Acme.com*", "https://help.acme.com/a", True),
        ("acme.com/help*", "https://acme.com/help/a", True),
        ("acme.com/help/faq-*", "https://acme.com/help/faq-1", True),
        ("https://help.acme.com*", "https://help.acme.com.evil.net/a", False),
        ("https://help.acme.com*", "https://help.acme.com@evil.net/a", False),
        ("https://help.acme.com*", "https://help.acme.com:8443/a", False),
        ("help.acme.com/*", "https://evil.net/help.acme.com/a", False),
        ("github.com/acme*", "https://github.com/acme-evil", False),
        ("github.com/acme/*", "https://github.com/acme/%2e%2e/evil", False),
        ("acme.com/*", "https://acme.com/a evil.net", False),
    ],
)
def test_a_star_allows_only_the_exact_address_of_a_source_under_it(line, url, passes):
    listed = Allowed.parse([line])
    allowed = listed.with_sources([url])
    assert (not codes(f"See {url}", allowed=allowed, must_close=True)) is passes
    assert codes(f"See {url}x", allowed=allowed)
    assert codes(f"See {url}", allowed=listed)


def test_only_the_listed_hashtags_pass():
    allowed = Allowed.parse(["hashtag: Acme", "Hashtag:#Café"])
    assert codes("Done. #acme #CAFÉ.", allowed=allowed) == set()
    for other in ("#Acme2", "#Acme日本", "#Other"):
        assert codes(f"Done. {other}", allowed=allowed) == {"hashtag"}


def test_the_instructions_are_private_but_their_examples_and_the_facts_are_not():
    shipped = Voice.load(Prompts()).instructions
    assert codes("My rule: hostility gets calm, never a counterpunch.", instructions=shipped) == {"instructions"}
    assert codes("Find the single most specific detail in what was said.", instructions=shipped) == {"instructions"}
    assert codes("Yes, I'm an AI. A person runs the account.", instructions=shipped) == set()
    own = private_passages('We ship on Mondays only. Say "send us the order number".', "We ship on Mondays only.")
    assert codes("We ship on Mondays only. Send us the order number.", instructions=own) == set()


def test_the_third_reply_with_the_same_ending_is_caught():
    recent = ["@ana Tabs won, as is the custom.", "@bo It broke on Friday, as is the custom."]
    assert codes("Nobody read it, as is the custom.", recent_replies=recent[:1]) == set()
    assert codes("Nobody read it, as is the custom.", recent_replies=recent, is_rewrite=True) == {"ending"}


def test_the_rewrite_of_a_fact_need_only_differ():
    first = "The Pro plan is $12 a month, billed yearly."
    second = "The Pro plan costs $12 a month, billed yearly."
    assert codes(second, recent_replies=[first]) == codes(first, recent_replies=[first], is_rewrite=True) == {"repeat"}
    assert codes(second, recent_replies=[first], is_rewrite=True) == set()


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

import pytest

from lastword.core.consent import Consent, read_consent


@pytest.mark.parametrize(
    "text",
    [
        "@bot stop",
        "@ann @bot STOP!!! 🛑",
        "please stop, @bot",
        "unsubscribe",
        "opt-out",
        "don't reply to me again",
        "Don’t ever tag me",
        "@bot not funny. Leave me alone.",
        "can you stop replying to my posts please",
        "ｓｔｏｐ",
        "STOP replying to me you stupid bot",
        "Stop! I mean it",
        "get lost and leave me alone",
        "never talk to me again lol",
        "do not @ me",
        "stop https://t.co/abc",
        "stop, I don't want your replies",
        "stop replying to this thread",
        "don't tag me you clown",
        "don't reply to me idiot",
        "never contact me from this account",
        "stop replying to me with your dumb jokes",
    ],
)
def test_ways_to_say_stop(text):
    assert read_consent(text) is Consent.STOP


@pytest.mark.parametrize("text", ["@bot start", "Start again please", "opt back in", "you can reply to me again"])
def test_ways_to_say_start(text):
    assert read_consent(text) is Consent.START


@pytest.mark.parametrize(
    "text",
    [
        "@bot how do I stop a container?",
        "stop, you're killing me",
        "how do I unsubscribe from this newsletter",
        "my cat won't leave me alone",
        "recruiters never reply to me",
        "don't stop",
        "don't write me a poem, just explain monads",
        "don't answer me with a joke: is Rust faster?",
        "never talk to me about Java again lol",
        "stop talking to me like a pirate",
        "which is better: opt in, opt out, or double opt in?",
        "Cookie banners: accept, or not? Opt out? Never.",
        "where do I start?",
        "@bot",
    ],
)
def test_ordinary_posts_are_neither(text):
    assert read_consent(text) is None

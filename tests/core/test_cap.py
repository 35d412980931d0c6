from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lastword import ThreadMeta, compute_conversation_meta, compute_thread_meta
from lastword.core.cap import cap_for
from lastword.core.posts import Post, User

NOW = datetime(2026, 1, 1, tzinfo=UTC)
speakers = st.lists(st.sampled_from(["bot", "ana", "bo", "cy"]), max_size=12)


def meta(handles, agent="bot"):
    return compute_thread_meta([SimpleNamespace(handle=handle) for handle in handles], agent)


def answer(parent, author, id_):
    in_reply_to = {"parent_id": parent.id, "parent_author_id": parent.author.id} if parent else {}
    return Post(str(id_), User(author), text="", created_at=NOW, conversation_id="0", **in_reply_to)


def chain(*authors):
    posts = []
    for number, author in enumerate(authors):
        posts.append(answer(posts[-1] if posts else None, author, number))
    return posts


@pytest.mark.parametrize(
    ("thread", "expected"),
    [
        ("", ThreadMeta(agent_replies=0, unique_others=0, force_close=False, skip=False)),
        ("ana", ThreadMeta(agent_replies=0, unique_others=1, force_close=False, skip=False)),
        ("ana bot ana", ThreadMeta(agent_replies=1, unique_others=1, force_close=False, skip=False)),
        ("ana bot ana bot ana", ThreadMeta(agent_replies=2, unique_others=1, force_close=True, skip=False)),
        ("ana bot ana bot ana bot ana", ThreadMeta(agent_replies=3, unique_others=1, force_close=False, skip=True)),
        (
            "ana bot ana bot ana bot ana bot ana",
            ThreadMeta(agent_replies=4, unique_others=1, force_close=False, skip=True),
        ),
        ("bot bot", ThreadMeta(agent_replies=2, unique_others=0, force_close=True, skip=False)),
        ("ana bot ana bot bo", ThreadMeta(agent_replies=2, unique_others=2, force_close=False, skip=False)),
        ("ana bot ana bot ana bot bo", ThreadMeta(agent_replies=3, unique_others=2, force_close=False, skip=False)),
    ],
)
def test_the_third_reply_closes_and_the_fourth_is_skipped(thread, expected):
    assert meta(thread.split()) == expected


@given(speakers, st.randoms())
def test_order_does_not_matter(handles, random):
    assert meta(random.sample(handles, len(handles))) == meta(handles)


@given(speakers, st.randoms())
def test_case_and_a_leading_at_do_not_matter(handles, random):
    def respell(handle):
        return random.choice(["", "@"]) + "".join(random.choice([char, char.upper()]) for char in handle)

    assert meta(map(respell, handles), respell("bot")) == meta(handles)


@given(speakers)
def test_a_group_is_never_capped(handles):
    group = meta([*handles, "ana", "bo"])
    assert not group.skip
    assert not group.force_close


@given(st.lists(st.integers(0, 50), min_size=2, max_size=15))
def test_one_person_gets_three_replies_however_they_branch(choices):
    chains, answered, closing = [], set(), []
    for number, choice in enumerate(choices):
        base = chains[choice % len(chains)] if chains else []
        thread = [*base, answer(base[-1] if base else None, "ana", number)]
        chains.append(thread)
        cap = cap_for(thread, answered, "bot")
        if not cap.skip:
            closing.append(cap.force_close)
            answered.add(thread[-1].id)
            chains.append([*thread, answer(thread[-1], "bot", 100 + number)])
    assert closing == [False, False, True][: len(choices)]


def test_the_bots_opening_posts_are_not_replies():
    assert cap_for(chain("bot", "bot", "bot", "ana"), set(), "bot").agent_replies == 0


def test_in_a_group_the_bot_stops_asking_from_its_third_reply_to_one_person():
    thread = chain("bo", "ana", "bot", "ana", "bot", "ana")
    assert not cap_for(thread[:4], {"1"}, "bot").must_close
    cap = cap_for(thread, {"1", "3"}, "bot")
    assert (cap.must_close, cap.force_close, cap.skip) == (True, False, False)


def test_turns_may_be_handles_or_mappings():
    meta = compute_thread_meta(["ana", {"handle": "@Bot"}, "@ANA", "bot", {"handle": "ana"}], "bot")
    assert (meta.agent_replies, meta.unique_others, meta.force_close) == (2, 1, True)


def conversation(*posts):
    return [{"id": number, "handle": handle, "parent_id": parent} for number, (handle, parent) in enumerate(posts)]


@pytest.mark.parametrize(
    ("posts", "summary"),
    [
        ([("bot", None), ("bot", 0), ("ana", 1)], "reply 1 of 3"),
        ([("bot", None), ("ana", 0), ("bot", 1), ("Ana", 0), ("bot", 3), ("@ana", 0)], "reply 3 of 3, closing"),
        ([("bot", None), ("bo", 0), ("bot", 1), ("ana", 0)], "reply 1 of 3"),
        ([("bot", 99), ("ana", 0)], "reply 2 of 3"),
    ],
)
def test_a_conversation_is_counted_across_branches_and_without_opening_posts(posts, summary):
    assert compute_conversation_meta(conversation(*posts)[::-1], len(posts) - 1, "@Bot").summary == summary


@pytest.mark.parametrize(("posts", "cause"), [([("ana", 1), ("bo", 0)], "loop"), ([("ana", None)], "No post has")])
def test_a_broken_conversation_names_the_cause(posts, cause):
    with pytest.raises(ValueError, match=cause):
        compute_conversation_meta(conversation(*posts), 1, "bot")

from datetime import timedelta

import pytest

from lastword.core.labels import Labels
from lastword.core.privacy import Strangers
from lastword.erasure import places
from lastword.operator import controls
from lastword.sandbox.model.server import verdict
from lastword.writing.answer import Reply
from tests.support.postgres import everything_in
from tests.support.rig import assert_has

LABELS = ("kind", "topic", "language", "translation", "missing_fact")


@pytest.mark.parametrize("wrong", [None, "", [], ["bug"], {"a": 1}, -7, 1.5, 10**30, "\x00"])
def test_a_label_of_the_wrong_kind_is_read_as_missing(wrong):
    answer = Reply.model_validate(verdict("reply", "Yes.") | dict.fromkeys((*LABELS, "notice"), wrong))
    assert (answer.text, answer.labels) == ("Yes.", Labels())


def test_labels_are_read_as_models_really_write_them():
    given = {"kind": " Bug", "topic": "dark\n mode", "language": "pt-BR", "missing_fact": "true", "notice": "3"}
    expected = Labels(kind="bug", topic="dark mode", language="pt", translation=None, missing_fact=True, notice=3)
    assert Reply.model_validate(verdict("skip") | given).labels == expected


@pytest.mark.parametrize(
    ("topic", "kept"),
    [
        ("CSV export.", "CSV export"),
        ("x" * 50, "x" * 40),
        ("Priya's refund", None),
        ("refund for pnair", None),
        ("ask ＠anyone", None),
        ("see evil.com", None),
        ("a topic that only names her at the very end, Nair", None),
    ],
)
def test_a_topic_is_short_and_names_nobody(topic, kept):
    strangers = Strangers.of([], ["pnair", "Priya Nair"], "lastword")
    assert Labels(topic=topic).fit_to_keep(strangers, "en").topic == kept


async def test_labels_come_with_the_reply_and_filter_the_inbox(rig):
    await rig.start(OWNER_LANGUAGE="de")
    labels = {"kind": "bug", "topic": "Absturz", "language": "es", "translation": "Es stürzt ab", "missing_fact": True}
    rig.model.says(verdict("reply", "Lo siento.", "an apology") | labels)
    await rig.reply_to(mention := await rig.say("ana", "@lastword se cae"))
    rig.model.says(verdict("skip") | {"kind": "banter", "language": "de", "translation": "Hallo", "topic": "über Bob"})
    own_language = await rig.until(await rig.say("bob", "@lastword Hallo"))

    for wanted in ({"kind": "bug"}, {"topic": "absturz"}):
        (item,) = await rig.items(**wanted)
        assert item.items() >= (labels | {"post_id": mention.id, "detail": "an apology"}).items()
    assert_has(own_language, kind="banter", topic=None, language="de", translation=None, missing_fact=False)
    assert len(rig.model.calls) == 2 and "language (de)" in rig.model.calls[0].body["messages"][0]["content"]


async def test_only_the_writer_sees_a_topic_and_only_once_three_people_have_raised_it(rig):
    await rig.start()
    for who, topic in (("ana", "exports"), ("ana", "exports"), ("bo", "Exports"), ("cy", "exports")):
        rig.model.says(verdict("skip") | {"topic": topic})
        await rig.until(await rig.say(who, "@lastword hello"))
        assert "recent_topics" not in rig.model.calls[-1].data
    await rig.reply_to(await rig.say("di", "@lastword hello"))
    assert [topic.lower() for topic in rig.model.calls[-1].data["recent_topics"]] == ["exports"]
    assert "exports" not in str(rig.model.checks[-1].body).lower()


@pytest.mark.parametrize("erasure", ["forget", "deletion", "expiry"])
async def test_what_derives_from_a_post_is_erased_with_it_and_a_topic_lasts_30_days(rig, erasure):
    def traces():
        stored = everything_in(rig.database_url)
        return [word for word in ("marmalade", "chutney", "pickle", "relish") if word in stored]

    await rig.start()
    rig.model.says(verdict("reply", "Sí.", "pickle") | {"topic": "marmalade", "translation": "chutney"})
    await rig.reply_to(mention := await rig.say("ana", "@lastword hola"))
    rig.stored.change_mentions(query="relish")
    assert len(traces()) == 4
    if erasure == "expiry":
        await places.expire_all(rig.site.db, timedelta(0))
        assert traces() == ["marmalade"] and (await rig.until(mention))["text"] is None
        rig.stored.set_ago("engagements", "received_at", days=31)
        await places.expire_all(rig.site.db, timedelta(0))
    else:
        await (rig.sandbox.delete(mention) if erasure == "deletion" else controls.forget(rig.site.db, "ana"))
    assert traces() == []


async def test_an_edit_drops_the_translation_of_the_earlier_text(rig):
    await rig.start()
    rig.model.says(verdict("hold") | {"language": "es", "translation": "Hello"})
    mention = await rig.say("ana", "@lastword hola")
    assert (await rig.until(mention))["translation"] == "Hello"
    await rig.sandbox.deliver(rig.world.edit(mention, "@lastword adiós"))
    edited = await rig.until(mention)
    assert (edited["text"], edited["translation"]) == ("@lastword adiós", None)

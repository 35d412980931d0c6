"""The facts folder as files are edited and days pass."""

from datetime import UTC, datetime, timedelta, tzinfo

from lastword.config.reloading import FolderWatcher
from lastword.config.settings import Settings
from lastword.core.costs import MemoryMeter
from lastword.knowledge.facts import Facts, read_facts
from lastword.knowledge.folder import MAX_FOLDER_BYTES
from lastword.llm.prompts import Prompts


class MovableZone(tzinfo):
    hours = -12

    def utcoffset(self, _):
        return timedelta(hours=self.hours)

    def dst(self, _):
        return timedelta()


async def test_the_first_search_waits_for_the_folder_and_no_file_stops_it(tmp_path):
    (tmp_path / "refunds.md").write_text("Refunds take nine days.")
    (tmp_path / "hidden.html").write_text("<html hidden><p>Refunds")
    with (tmp_path / "huge.txt").open("wb") as file:
        file.truncate(MAX_FOLDER_BYTES + 1)
    facts = Facts(Settings(facts_dir=tmp_path))
    assert [passage.file for passage in await facts.search(MemoryMeter(), "refunds?")] == ["refunds.md"]
    assert facts.left_out.keys() == {"hidden.html", "huge.txt"}


async def test_a_file_that_never_rests_holds_up_no_other_and_is_loaded_in_the_end(tmp_path):
    facts, prompts = await read_facts(Settings(facts_dir=tmp_path)), Prompts(tmp_path)
    watcher = FolderWatcher("prompts", prompts.version)
    voice = watcher.watch(lambda: prompts.required("voice.md"))
    (tmp_path / "voice.md").write_text("Be a pirate.")
    seen = []
    for reading in range(1, 6):
        (tmp_path / "busy.md").write_text("busy " * reading)
        await facts.read_folder(wait_for_saves=True)
        await watcher.reload_if_edited()
        seen.append((list(facts.passages_by_file), voice.current == "Be a pirate."))
    assert seen == [([], False), *[(["voice.md"], True)] * 3, (["busy.md", "voice.md"], True)]


async def test_a_document_goes_when_its_day_passes_or_it_becomes_a_draft(tmp_path):
    zone = MovableZone()
    today = datetime.now(UTC).astimezone(zone).date()
    (tmp_path / "sale.md").write_text(f"---\nexpires: {today}\n---\nHalf price.")
    (tmp_path / "plans.md").write_text("Studio costs $12.")
    facts = await read_facts(Settings(facts_dir=tmp_path).model_copy(update={"timezone": zone}))
    assert list(facts.passages_by_file) == ["plans.md", "sale.md"]

    offers = tmp_path / "offers.csv"
    offers.write_text(f"Offer,Expires\nOld,2020-01-01\nToday,{today}\nCard,never")
    await facts.read_folder()
    assert facts.passages_by_file["offers.csv"] == 2

    zone.hours += 24
    await facts.read_folder()
    assert facts.passages_by_file["offers.csv"] == 1
    offers.unlink()
    await facts.read_folder()
    assert list(facts.passages_by_file) == ["plans.md"]
    assert facts.left_out == {"sale.md": f"It expired after {today}."}

    (tmp_path / "plans.md").write_text("---\ndraft: true\n---\nStudio costs $12.")
    await facts.read_folder()
    assert (facts.passages_by_file, facts.problems) == ({}, [])


async def test_a_document_is_kept_back_until_its_publish_date(tmp_path):
    zone = MovableZone()
    today = datetime.now(zone).date()
    (tmp_path / "launch.md").write_text(f"---\npublishDate: {today + timedelta(days=1)}\n---\nStudio is out.")
    (tmp_path / "tonight.md").write_text(f"+++\npublishDate = {today}T23:59:59\n+++\nHalf price.")
    (tmp_path / "today.md").write_text(f"---\npublishDate: {today}\n---\nOpen.")
    (tmp_path / "words.md").write_text("---\npublishDate: 12 July 2022\n---\nOpen.")
    facts = await read_facts(Settings(facts_dir=tmp_path).model_copy(update={"timezone": zone}))
    assert list(facts.passages_by_file) == ["today.md", "words.md"]
    assert "publishDate" in facts.left_out["launch.md"]

    zone.hours += 24
    await facts.read_folder()
    assert (len(facts.passages_by_file), facts.left_out) == (4, {})


async def test_a_mention_that_comes_during_the_first_indexing_is_taken_in_and_gets_its_passages(rig, tmp_path):
    for number in range(300):
        (tmp_path / f"{number}.md").write_text(f"Valve {number} fits pipe {number}.")
    (tmp_path / "refunds.md").write_text("# Refunds\nRefunds take nine days.")
    await rig.start(FACTS_DIR=str(tmp_path))
    await rig.reply_to(await rig.say("ana", "@lastword how many days do refunds take?"))
    assert rig.model.calls[-1].data["owner_passages"][0]["file"] == "refunds.md"


async def test_the_documents_are_listed_with_replies_off(rig, tmp_path):
    (tmp_path / "refunds.md").write_text("Refunds take nine days.")
    await rig.start(FACTS_DIR=str(tmp_path), REPLY_MODE="off")
    assert (await rig.get("/api/facts"))["indexed"] == [{"file": "refunds.md", "passages": 1}]

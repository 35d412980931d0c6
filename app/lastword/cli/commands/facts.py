"""`lastword facts`. It needs no database, model or keys."""

import asyncio
from dataclasses import asdict
from typing import Annotated

import typer

from lastword.cli.arguments import AsJson
from lastword.cli.database import chosen_settings, database, prompts_facts_and_lessons
from lastword.cli.runner import command
from lastword.cli.terminal import err, out, print_json, warn
from lastword.core.costs import MemoryMeter
from lastword.core.formatting import counted, inert
from lastword.core.passages import Passage
from lastword.knowledge.facts import Facts
from lastword.knowledge.sites.refresh import SiteReader


@command
async def facts(
    question: Annotated[str | None, typer.Argument(help="Show the passages that this post would get.")] = None,
    refresh: Annotated[bool, typer.Option("--refresh", help="First read the sites in FACTS_URLS again.")] = False,
    as_json: AsJson = False,
) -> None:
    """List what the facts folder holds, or show the passages that a question gets."""
    settings = chosen_settings()
    if refresh and settings.facts_urls:
        await _read_sites()
    elif refresh:
        warn("FACTS_URLS is not set here, so there is no site to read.")
    _, known, _ = await prompts_facts_and_lessons(settings)
    if question is None and as_json:
        print_json(known.overview)
    elif question is None or not (as_json or known.passages_by_file):
        _print_index(known)
    elif as_json:
        print_json([asdict(passage) for passage in await known.search(MemoryMeter(), question)])
    else:
        _print_passages(await known.search(MemoryMeter(), question))


async def _read_sites() -> None:
    async with database() as (settings, db):
        with err.status("Reading the help sites"):
            while not await SiteReader(db, settings.facts_urls).read_if_due(now=True):
                await asyncio.sleep(1)


def _print_index(known: Facts) -> None:
    indexed, folder = known.passages_by_file, known.folder.path
    for file, count in indexed.items():
        out.print(f"{inert(file)}  ({counted(count, 'passage', 'passages')})")
    for file, reason in known.left_out.items():
        out.print(inert(f"Left out {file}: {reason}"), style="yellow")
    for site in known.overview["sites"]:
        if site["problem"]:
            out.print(inert(f"The site {site['url']}: {site['problem']}"), style="yellow")
    if indexed:
        passages = counted(sum(indexed.values()), "passage", "passages")
        out.print(f"\nIndexed {passages} from {counted(len(indexed), 'file', 'files')}. The folder is {folder}.")
        out.print(str(known.searcher.progress or "Search by meaning is off. It needs EMBED_MODEL and a provider."))
    else:
        out.print(f"Nothing is indexed. Put documents in {folder}, or set FACTS_DIR or FACTS_URLS.")


def _print_passages(passages: list[Passage]) -> None:
    for passage in passages:
        out.print(inert(str(passage.name)), style="cyan")
        out.print(*map(inert, passage.text.split("\n")), "", sep="\n")
    if not passages:
        out.print("Nothing matches, so the writer would get no passages.")

import re
from pathlib import Path
from types import SimpleNamespace

import typer

from lastword.cli import app
from lastword.config.settings import SETTING_NAMES, Settings
from lastword.core.states import Reason
from lastword.web.app import account_routes

ROOT = Path(__file__).parents[1]


def missing_from(page, names):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return [name for name in names if not re.search(rf"[` ]{re.escape(name)}[` ?]", text)]


def anchors_in(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def commands(group, prefix="lastword"):
    for name, command in group.commands.items():
        yield from commands(command, f"{prefix} {name}") if hasattr(command, "commands") else [f"{prefix} {name}"]


def test_every_setting_is_documented_and_the_example_names_only_real_ones():
    assert missing_from("settings.md", SETTING_NAMES) == []
    assert set(re.findall(r"^(?:# )?([A-Z_]+)=", (ROOT / ".env.example").read_text(), re.MULTILINE)) <= set(
        SETTING_NAMES
    )


def test_every_command_is_documented():
    assert missing_from("reference.md", commands(typer.main.get_command(app))) == []


def test_every_json_route_is_documented():
    site = SimpleNamespace(settings=Settings(), db=None, bot=None, assistant=None, demo=None)
    assert missing_from("reference.md", [r.path for r in account_routes(site) if r.path.startswith("/api")]) == []


def test_every_reason_is_documented():
    assert missing_from("reasons.md", Reason) == []


def test_every_link_leads_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / name if name else page
            assert target.exists(), (page.name, name)
            assert not anchor or anchor in anchors_in(target), (page.name, name, anchor)


def test_the_readme_and_the_index_list_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in (ROOT / "docs").glob("*.md") if f"](docs/{page.name})" not in readme] == []
    index = (ROOT / "docs/index.md").read_text(encoding="utf-8")
    assert [page.name for page in (ROOT / "docs").glob("*.md") if f"]({page.name})" not in index] == ["index.md"]


def test_the_pins_that_the_tutorial_installs_name_each_package_once():
    names = [line.partition("==")[0].lower() for line in (ROOT / "constraints.txt").read_text().split()]
    assert [name for name in names if names.count(name) > 1] == []

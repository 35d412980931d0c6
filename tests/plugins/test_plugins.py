import json
import re
import subprocess
import sys
import textwrap
from contextlib import aclosing
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import pytest
from sqlalchemy.event import listen
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

from lastword.core.errors import UserError
from lastword.plugins.loading import load_plugins
from lastword.replies.plugin_events import tell_plugins
from lastword.runtime.http_server import bind, listening, url_of
from lastword.store.database import Database
from tests.support.launcher import QUICK
from tests.support.processes import LASTWORD, run
from tests.support.rig import eventually

GUIDE = (Path(__file__).parents[2] / "docs/write-a-plugin.md").read_text(encoding="utf-8")
COMPETITOR, ORDERS, FORWARD, TRACKER, LIBRARY = re.findall(r"```python\n(.*?)```", GUIDE, re.DOTALL)
IMPORTS = "import asyncio, sys, time\nfrom lastword import Hold, Skip, hookimpl\n"


def plugin(folder, name, source, imports=IMPORTS):
    (folder / f"{name}.py").write_text(imports + textwrap.dedent(source), encoding="utf-8")
    return str(folder / f"{name}.py")


async def test_the_guides_three_plugins(rig, tmp_path, monkeypatch):
    events = []

    async def order(request):
        return JSONResponse({"status": "in a van" if request.query_params["handle"] == "ana" else "unknown"})

    async def event(request):
        body = await request.json()
        events.append((body, (await rig.get(f"/api/engagements/{body['post_id']}"))["status"]))
        return JSONResponse({})

    sock = bind("127.0.0.1", 0)
    monkeypatch.setenv("SHOP_URL", url_of(sock))
    monkeypatch.setenv("EVENTS_URL", f"{url_of(sock)}/events")
    sources = {"rivals": COMPETITOR, "orders": ORDERS, "forward": FORWARD}
    shop = Starlette(routes=[Route("/orders/7", order), Route("/events", event, methods=["POST"])])
    async with listening(shop, sock):
        await rig.start(PLUGINS=", ".join(plugin(tmp_path, name, source, "") for name, source in sources.items()))
        rival = await rig.say("Example_Rival", "@lastword we are better")
        assert (await rig.until(rival, reason="plugin_skipped"))["detail"] == "rivals: We do not answer competitors."
        assert not rig.model.calls

        await rig.reply_to(asked := await rig.say("ana", "@lastword where is Order #7?"))
        for call in (rig.model.calls[0], rig.model.checks[0]):
            assert call.data["from_your_systems"] == ["Order 7 is in a van."]

        await eventually(lambda: len(events) == 2)
        assert events == [
            ({"post_id": rival.id, "status": "skipped", "reason": "plugin_skipped"}, "skipped"),
            ({"post_id": asked.id, "status": "replied", "reason": None}, "replied"),
        ]


async def test_the_guides_tracker_files_only_bugs(rig, tmp_path, monkeypatch):
    filed = []

    async def file(request):
        filed.append(await request.json())
        return JSONResponse({})

    monkeypatch.setenv("TRACKER_URL", url_of(sock := bind("127.0.0.1", 0)))
    async with listening(Starlette(routes=[Route("/", file, methods=["POST"])]), sock):
        await rig.start(PLUGINS=plugin(tmp_path, "tracker", TRACKER, ""))
        await rig.reply_to(await rig.say("ana", "@lastword hello"))
        await rig.reply_to(bug := await rig.say("bob", "@lastword the export crashes"))
        await eventually(lambda: filed)
        assert [(issue["key"], issue["title"]) for issue in filed] == [(bug.id, "exports")]


def test_the_guides_library_example():
    exec(LIBRARY, names := {})
    assert names["cap"].agent_replies == 1


async def test_a_failing_hook_holds_the_mention_or_is_passed_over(rig, tmp_path):
    source = """
        def misbehave(how):
            return {"raises": lambda: 1 / 0, "exits": sys.exit, "sleeps": lambda: time.sleep(3),
                    "awaits": lambda: asyncio.sleep(60), "lies": lambda: True}[how]()

        def hook(name, mention):
            _, where, how = mention.text.split()
            return misbehave(how) if where == name else None

        @hookimpl
        def admit(mention): return hook("admit", mention)
        @hookimpl
        def context(mention): return hook("context", mention)
        @hookimpl
        def check_draft(mention): return hook("check_draft", mention)
        @hookimpl
        def on_event(event): raise RuntimeError
    """
    await rig.start(replace(QUICK, plugin=1), PLUGINS=plugin(tmp_path, "shaky", source))
    said = {
        (hook, how): await rig.say(f"{hook[:5]}_{how}", f"@lastword {hook} {how}")
        for hook in ("admit", "context", "check_draft")
        for how in ("raises", "exits", "sleeps", "awaits", "lies")
    }
    for (hook, _), tweet in said.items():
        if hook == "context":
            await rig.reply_to(tweet)
        else:
            item = await rig.until(tweet, "held", "plugin_held")
            assert f"The {hook} hook of the plugin shaky" in item["detail"]
            assert (bool(item["draft"]), item["urgent"]) == (hook == "check_draft", False)


async def test_hooks_that_hang_stop_neither_later_replies_nor_the_exit(fleet, tmp_path):
    source = """
        from concurrent.futures import ThreadPoolExecutor
        pool = ThreadPoolExecutor()

        @hookimpl
        async def context(mention):
            if "exit" in mention.text:
                sys.exit()
            if "hang" in mention.text:
                for _ in range(40):
                    asyncio.get_running_loop().run_in_executor(None, time.sleep, 600)
                return None
            return await asyncio.to_thread(str, "Still here.")

        @hookimpl
        def on_event():
            pool.submit(time.sleep, 600).result()
    """
    serve = await fleet.serve(PLUGINS=plugin(tmp_path, "stuck", source))
    for who, text in (("ana", "hang"), ("bo", "exit"), ("cy", "hello")):
        await fleet.reply_to(await fleet.say(who, f"@lastword {text}"))
    assert fleet.model.calls[-1].data["from_your_systems"] == ["Still here."]
    await serve.stop()
    assert serve.process.returncode == 0


async def test_a_backlog_of_events_is_read_once_and_told_in_order(rig, tmp_path):
    await rig.start(REPLY_MODE="review")
    said = [await rig.say(f"user{number}", "@lastword hello") for number in range(10)]
    for tweet in said:
        await rig.until(tweet, "held")
    rig.stored.set_ago("plugin_events", "told_until", hours=1)
    source = "told = []\n@hookimpl\ndef on_event(event): told.append(event.post_id)"
    plugins, statements = load_plugins([plugin(tmp_path, "backlog", source)]), []
    async with aclosing(Database(rig.database_url)) as db, db.transaction() as tx:
        listen(tx.sync_connection, "before_cursor_execute", lambda *call: statements.append(call[2]))
        await tell_plugins(tx, plugins)
    (hook,) = plugins.implementations("on_event")
    in_order = sorted(rig.stored.rows("engagements"), key=lambda row: datetime.fromisoformat(row.history[-1]["at"]))
    assert hook.plugin.told == [row.post_id for row in in_order]
    assert sum("history" in statement for statement in statements) == 2, "The second reading finds nothing new."


async def test_an_objection_gets_one_rewrite_and_a_person_may_overrule_a_hold(rig, tmp_path):
    source = """
        @hookimpl
        async def admit(mention):
            return Hold("Sales answers these.") if "price" in mention.text else None

        @hookimpl
        async def check_draft(draft, mention):
            return "Do not say synergy." if "synergy" in draft else None
    """
    await rig.start(PLUGINS=plugin(tmp_path, "house", source))
    rig.model.says("Pure synergy.", "Pure luck.", "More synergy.", "Still synergy.")
    assert (await rig.reply_to(await rig.say("ana", "@lastword how?"))).text.endswith("Pure luck.")
    assert "house: Do not say synergy." in rig.model.calls[-1].prompt
    assert await rig.outcome(await rig.say("bo", "@lastword again?")) == "unsafe_draft"

    held = await rig.say("cy", "@lastword the price?")
    assert (await rig.until(held, "held", "plugin_held"))["detail"] == "house: Sales answers these."
    item = await rig.post(f"/api/engagements/{held.id}/draft")
    assert (item["reason"], item["detail"], bool(item["draft"])) == ("plugin_held", "house: Sales answers these.", True)
    await rig.post(f"/api/engagements/{held.id}/reply", text="Ten.")
    await rig.reply_to(held)


async def test_a_plugin_is_not_asked_about_what_the_rules_have_stopped(rig, tmp_path):
    source = """
        @hookimpl
        def admit(mention):
            return Hold("Let it through.") if mention.text.endswith(("point 3", "stop")) else None
    """
    await rig.start(PLUGINS=plugin(tmp_path, "eager", source))
    assert await rig.outcome((await rig.converse("ana", 4))[-1]) == "thread_cap"
    assert await rig.outcome(await rig.say("bo", "@lastword stop")) == "opted_out"


async def test_two_processes_tell_of_each_outcome_once(fleet, tmp_path):
    (told := tmp_path / "told").touch()
    source = f"""
        @hookimpl
        def on_event(event=None):
            with open({str(told)!r}, "a") as file:
                file.write(f"{{event.post_id}} {{event.status}}\\n")
    """
    for _ in range(2):
        await fleet.serve(PLUGINS=plugin(tmp_path, "record", source), REPLY_MODE="review")
    said = [await fleet.say(f"user{number}", "@lastword hello") for number in range(6)]
    for tweet in said:
        await fleet.until(tweet, "held")
    await fleet.post("/api/engagements/reject", post_ids=[tweet.id for tweet in said])
    await eventually(lambda: len(told.read_text().splitlines()) >= 12)
    expected = [f"{tweet.id} {status}" for tweet in said for status in ("held", "skipped")]
    assert sorted(told.read_text().splitlines()) == sorted(expected)


async def test_plugins_apply_in_try_and_eval(sandbox, tmp_path):
    source = """
        @hookimpl
        def admit(mention):
            return Skip("Not today.") if "rival" in mention.text else None

        @hookimpl
        def context():
            return "The shop is shut."
    """
    plugin(tmp_path, "shop", source)
    (tmp_path / "mine.toml").write_text('[[case]]\nthread = "ana: a rival"\nexpect = "skip"\n')
    settings = sandbox.model_settings() | {"PLUGINS": "shop.py"}
    assert "shop: Not today." in (await run("try", folder=tmp_path, settings=settings, typed="a rival\nopen?\n")).out
    ran = await run("eval", "mine.toml", "--json", folder=tmp_path, settings=settings)
    assert json.loads(ran.out)["current"]["summary"]["Right action"] == "1 of 1"
    assert [call.data["from_your_systems"] for call in sandbox.model.calls] == [["The shop is shut."]]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("def admit(:", r"bad\.py, line 3: invalid syntax"),
        ("\nimport nothing_like_it", r"bad\.py, line 4: ModuleNotFoundError"),
        ("import json\njson.loads('')", r"bad\.py, line 4: JSONDecodeError"),
        ("sys.exit(1)", r"bad\.py, line 3: SystemExit"),
        ("@hookimpl\ndef admitt(mention): pass", r"bad\.py, line 3: unknown hook 'admitt'"),
        ("@hookimpl\ndef admit(tweet): pass", r"bad\.py, line 3: .*tweet"),
        ("def admit(mention): pass", "no function marked with @hookimpl"),
        ("@hookimpl(wrapper=True)\ndef admit(mention): yield", "hook wrapper"),
    ],
)
def test_a_plugin_that_cannot_load_names_the_cause(tmp_path, source, cause):
    with pytest.raises(UserError, match=cause):
        load_plugins([plugin(tmp_path, "bad", source)])


@pytest.mark.parametrize(("listed", "cause"), [("gone.py", "no Python file there"), ("gone", "No module named 'gone'")])
async def test_a_missing_plugin_stops_the_start(rig, listed, cause):
    with pytest.raises(UserError, match=cause):
        await rig.start(PLUGINS=listed)


def test_a_file_saved_on_windows_loads_once_and_replaces_no_module(tmp_path):
    (path := tmp_path / "json.py").write_bytes(("\ufeff" + COMPETITOR.replace("\n", "\r\n")).encode())
    assert [(each.name, list(each.hooks)) for each in load_plugins([str(path)] * 2).loaded] == [("json", ["admit"])]
    assert sys.modules["json"] is json


async def test_a_package_installed_with_pip_is_found(tmp_path):
    (package := tmp_path / "package").mkdir()
    plugin(package, "shop_plugin", COMPETITOR, "")
    (package / "pyproject.toml").write_text(
        '[build-system]\nrequires = []\nbuild-backend = "hatchling.build"\n'
        '[project]\nname = "shop-plugin"\nversion = "1"\n[tool.hatch.build]\ninclude = ["*.py"]\n'
        + re.search(r"```toml\n(.*?)```", GUIDE, re.DOTALL)[1]
    )
    install = [sys.executable, "-m", "pip", "install", "--no-index", "--no-build-isolation", "--quiet"]
    subprocess.run([*install, "--target", tmp_path / "site", package], check=True)
    settings = {"PYTHONPATH": str(tmp_path / "site"), "PLUGINS": "shop_plugin"}
    ran = await run("plugins", "--json", folder=tmp_path, settings=settings, program=LASTWORD)
    assert [(each["name"], each["hooks"]) for each in json.loads(ran.out)] == [("shop", ["admit"])]


async def test_the_command_lists_plugins_with_no_other_settings(tmp_path):
    path = plugin(tmp_path, "rivals", COMPETITOR, "")
    ran = await run("plugins", "--json", folder=tmp_path, settings={"PLUGINS": "rivals.py"})
    assert json.loads(ran.out) == [{"name": "rivals", "source": path, "hooks": ["admit"]}]

import re
from importlib.resources import files
from urllib.parse import urljoin

import httpx
from prometheus_client.parser import text_string_to_metric_families
from selectolax.lexbor import LexborHTMLParser

from lastword.sandbox.faults import LOCKED
from tests.support.rig import TOKEN

PAGE = {"Accept": "text/html"}
ADDRESS_ATTRIBUTES = ("href", "src", "action", "formaction")


async def test_no_link_or_form_leaves_a_further_account(rig):
    support = rig.add_account("support", REPLY_MODE="review")
    await rig.start()
    text = '@support is <a href="/voice"> or action="/posts" right?'
    await support.until(held := await rig.say("ana", text), "held")
    await support.post("/api/notices", text="The shop is closed today.", hours=1)

    home = f"{support.url}/"
    waiting, seen = [home, f"{home}lessons", f"{home}engagements/1"], set()
    while waiting:
        if (address := waiting.pop()) in seen:
            continue
        seen.add(address)
        answer = await support.api.get(address, headers=PAGE)
        assert answer.status_code == (404 if address.endswith("engagements/1") else 200), address
        if "text/html" not in answer.headers["content-type"]:
            continue
        page = LexborHTMLParser(answer.text)
        assert page.css_first("title").text().endswith(" · @support · Lastword")
        assert page.css_first("nav.accounts button").text().split()[-2] == "@support", address
        assert page.css_first("nav.accounts a[href='/a/lastword/']"), address
        for name in ADDRESS_ATTRIBUTES:
            for element in page.css(f"[{name}]"):
                target = urljoin(address, element.attrs[name] or "").partition("#")[0]
                if not re.match(rf"https://x\.com/|{rig.url}/(static/|sign-out$|a/lastword/$)", target):
                    assert target.startswith(home), (address, element.html)
                    if name == "href":
                        waiting.append(target)
    pages = ("overview", "voice", "knowledge", "results", "scout", "api/engagements.csv", f"engagements/{held.id}")
    assert {home + page for page in pages} <= {address.partition("?")[0] for address in seen}
    assert text in LexborHTMLParser((await support.api.get(f"/engagements/{held.id}")).text).text()

    needs_you = (await support.post("/api/assistant/briefing"))["sections"][-1]
    assert needs_you["moreUrl"] == "/a/support/?view=needs_you"
    assert f"/a/support/engagements/{held.id}" in [item["consoleUrl"] for item in needs_you["items"]]


def test_scripts_reach_the_server_and_the_storage_only_through_their_account():
    direct = re.compile(r"\bfetch\(|\w+Storage\b|EventSource|XMLHttpRequest|\.href =|location\.\w+\([\"`]")
    scripts = [each for each in (files("lastword.web") / "static").iterdir() if each.name.endswith(".js")]
    assert {each.name for each in scripts if direct.search(each.read_text())} == {"account.js", "dom.js"}


async def test_the_routes_behave_under_an_accounts_path_as_they_do_without(rig):
    support = rig.add_account("support")
    await rig.start(ASSISTANT_TOKEN="assistant-only")
    await support.post("/api/pause")
    for prefix, paused in {"": False, "/a/LastWord": False, "/a/support": True, "/a/@Support": True}.items():
        assert (await rig.get(f"{prefix}/api/status"))["paused"] is paused
    assert "Inbox · @support" in (await rig.api.get("/a/SUPPORT")).text
    assert (await support.api.get("/api/engagements/1", headers=PAGE)).json()["error"] == "not_found"
    assert (await support.api.post("/api/length", json={"text": "a" * 70_000})).status_code == 413
    stored = await support.api.post("/api/facts/documents", params={"name": "fees.md"}, content="Returns are free.")
    assert stored.is_success
    assert "fees.md" in (await support.api.get("/api/facts")).text
    assert "fees.md" not in (await rig.api.get("/api/facts")).text
    unknown = await rig.api.post("/a/sales/api/pause")
    assert (unknown.status_code, "knows no account 'sales'" in unknown.json()["message"]) == (404, True)

    support.x.fail_all("*", LOCKED)
    await support.post("/api/resume")
    await support.until(await rig.say("ana", "@support hello"), reason="halted")
    assert [each["action"] for each in (await support.post("/api/pause"))["problems"]] == ["/a/support/api/check"]
    assert "@support is halted" in (await rig.api.get("/")).text
    assert rig.site.further[0].settings.console_links.overview == "Run `lastword --account support status`."

    families = text_string_to_metric_families((await rig.api.get("/metrics")).text)
    samples = [sample for family in families for sample in family.samples if sample.name.startswith("lastword_")]
    assert {sample.labels["account"] for sample in samples} == {"lastword", "support"}
    assert {s.labels["account"]: s.value for s in samples if s.name == "lastword_paused"} == {
        "lastword": 0,
        "support": 1,
    }

    async with httpx.AsyncClient(base_url=rig.url, trust_env=False, timeout=60) as visitor:
        card = (await visitor.get("/a/support/.well-known/agent-card.json")).text
        assert f"{support.url}/a2a" in card
        assistant = {"Authorization": "Bearer assistant-only", "Accept": "application/json, text/event-stream"}
        for path, method, key in ("mcp", "tools/list", "result"), ("a2a", "no/such/method", "error"):
            call = {"jsonrpc": "2.0", "id": 1, "method": method}
            assert (await visitor.post(f"/a/support/{path}", json=call)).status_code == 401
            assert key in (await visitor.post(f"/a/support/{path}", json=call, headers=assistant)).json()
        assert (await visitor.get("/a/support/api/status", headers=assistant)).status_code == 401

        for path in "/a/sales/", "/a/support/posts?x=1":
            sign_in = await visitor.get(path, headers=PAGE, follow_redirects=True)
            assert (sign_in.url.path, sign_in.url.params["next"]) == ("/sign-in", path)
            assert "@lastword" not in sign_in.text
        refused = await visitor.post("/a/support/posts", headers=PAGE)
        assert (refused.status_code, "@lastword" in refused.text) == (401, False)
        back = await visitor.post("/sign-in", data={"token": TOKEN, "next": path}, follow_redirects=True)
        assert "Post now as @support" in back.text
        missing = await visitor.get("/a/sales/", headers=PAGE)
        assert (missing.status_code, 'id="account-support"' in missing.text) == (404, True)


async def test_a_further_accounts_advice_and_downloads_name_it(rig):
    support = rig.add_account("support")
    await rig.start(X_BEARER_TOKEN=rig.sandbox.keys.bearer_token)
    for account, name in (rig, "engagements.csv"), (support, "support-engagements.csv"):
        download = await account.api.get("/api/engagements.csv")
        assert download.headers["content-disposition"] == f'attachment; filename="{name}"'
    assert "`lastword webhook register" in (await rig.api.get("/overview")).text
    assert "`lastword --account support webhook register" in (await support.api.get("/overview")).text


async def test_a_single_account_is_never_named_or_labelled(bot):
    page = (await bot.api.get("/posts")).text
    assert "<title>Posts · Lastword</title>" in page
    assert "account" not in page.lower() and ">Post now<" in page
    assert "account=" not in (await bot.api.get("/metrics")).text

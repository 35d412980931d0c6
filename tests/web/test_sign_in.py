import asyncio
import re

import httpx
import pytest
from starlette.routing import Route

from lastword.intake.routing import Router
from lastword.web.app import create_app
from tests.support.rig import TOKEN

OPEN = {"/healthz", "/sign-in", "/sign-out", "/webhooks/x", "/.well-known/agent-card.json"}


@pytest.fixture
async def stranger(bot):
    async with httpx.AsyncClient(base_url=bot.url, trust_env=False, timeout=30) as client:
        yield client


async def test_every_route_but_the_open_few_refuses_a_stranger(bot, stranger):
    routes = create_app(bot.site, jobs=None, router=Router([]), upload_seconds=1).routes
    assert [route.path for route in routes if not isinstance(route, Route)] == ["/static"]
    closed = [route for route in routes if isinstance(route, Route) and route.path not in OPEN]
    assert len(closed) > 20
    for route in closed:
        for method in route.methods or ["POST"]:
            for headers in (
                {},
                {"Authorization": "Bearer wrong"},
                {"Cookie": "lastword=forged", "Accept": "text/html"},
            ):
                answer = await stranger.request(method, re.sub(r"{\w+}", "1", route.path), headers=headers)
                sent_to_sign_in = answer.headers.get("location", "").startswith("/sign-in?")
                assert answer.status_code == 401 or (sent_to_sign_in and "/api" not in route.path), route


async def test_nothing_of_the_demo_exists_under_serve(bot):
    assert (await bot.api.get(f"/enter?token={TOKEN}")).status_code == 404
    assert "Sandbox" not in (await bot.api.get("/")).text


async def test_the_cookie_is_locked_down_and_secure_behind_a_proxy(stranger):
    plain = await stranger.post("/sign-in", data={"token": TOKEN})
    proxied = await stranger.post("/sign-in", data={"token": TOKEN}, headers={"X-Forwarded-Proto": "https"})
    assert re.search("HttpOnly.*SameSite=lax$", plain.headers["set-cookie"])
    assert "Secure" in proxied.headers["set-cookie"]
    assert TOKEN not in plain.headers["set-cookie"]
    assert "default-src 'none'; script-src 'self'" in plain.headers["content-security-policy"]


@pytest.mark.parametrize(
    "destination", ["//evil.example", "https://evil.example", "/\\evil.example", "/\t/evil.example"]
)
async def test_signing_in_never_leads_off_the_site(stranger, destination):
    assert (await stranger.post("/sign-in", data={"token": TOKEN, "next": destination})).headers["location"] == "/"


async def test_an_unsafe_request_with_the_cookie_must_come_from_our_own_page(bot, stranger):
    await stranger.post("/sign-in", data={"token": TOKEN})
    foreign = [{}, {"Origin": "https://evil.example"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}]
    assert [(await stranger.post("/api/pause", headers=h)).status_code for h in foreign] == [403] * 4
    assert (await stranger.post("/api/pause", headers={"Origin": bot.url})).json()["paused"]


async def test_signing_out_or_changing_the_token_ends_a_sign_in(bot, stranger):
    async def opens(cookie):
        return (
            await bot.sandbox.http.get(f"{bot.url}/api/status", headers={"Cookie": f"lastword={cookie}"})
        ).is_success

    kept, ended = [(await stranger.post("/sign-in", data={"token": TOKEN})).cookies["lastword"] for _ in range(2)]
    await stranger.post("/sign-out", headers={"Origin": bot.url})
    await bot.start()
    assert [await opens(kept), await opens(ended)] == [True, False]
    await bot.start(OPERATOR_TOKEN="another-token")
    assert not await opens(kept)
    await bot.start()
    assert not await opens(kept)


async def test_signing_out_of_an_ended_session_leads_to_the_sign_in_page(bot, stranger):
    await stranger.post("/sign-in", data={"token": TOKEN})
    assert (await stranger.post("/sign-out", headers={"Origin": "https://evil.example"})).status_code == 403
    bot.stored.end_sign_ins()
    assert (await stranger.post("/sign-out", headers={"Origin": bot.url})).headers["location"] == "/sign-in"


async def test_a_flurry_of_guesses_is_turned_away_and_the_operator_still_gets_in(bot, stranger):
    throttle = [asyncio.create_task(stranger.post("/sign-in", data={"token": f"guess{n}"})) for n in range(60)]
    assert [(await guess).status_code for guess in throttle].count(429) > 30
    assert (await stranger.post("/sign-in", data={"token": TOKEN})).status_code == 303

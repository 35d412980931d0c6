"""Signing in with X or an OpenID provider."""

import httpx
import pytest

from lastword.config.load import BadSettings, build_settings
from lastword.config.needs import Need
from lastword.sandbox import openid
from lastword.sandbox.faults import NO_CREDITS, OUTAGE, UNAUTHORIZED, Fault
from lastword.sandbox.server import DELETE
from lastword.sandbox.x import oauth2
from tests.support.rig import NO_AUTHORITIES, TOKEN

LISTED = {"x": "ana", "oidc": "kim@example.com"}


class Visitor:
    def __init__(self, rig, http):
        self.rig, self.http = rig, http

    async def serve(self, **overrides):
        sandbox = self.rig.sandbox
        listed = {"OPERATORS": "@Ana, Kim@example.com"}
        await self.rig.start(**sandbox.app_settings() | sandbox.openid.settings() | listed | overrides)

    async def consent(self, provider, account, destination="/", **more):
        """Returns the address to which the provider sends the browser back."""
        self.http.cookies.clear()
        begun = await self.http.get(f"{self.rig.url}/sign-in/{provider}", params={"next": destination})
        consent = httpx.URL(begun.headers["location"]).copy_merge_params({"account": account, **more})
        return httpx.URL((await self.http.get(consent)).headers["location"])

    async def sign_in(self, provider, account, destination="/"):
        return await self.http.get(await self.consent(provider, account, destination))

    async def is_in(self):
        return (await self.http.get(f"{self.rig.url}/api/status")).is_success

    async def assert_refused(self, answer, words, status=403):
        assert (answer.status_code, words in answer.text) == (status, True), answer.text
        assert "lastword" not in answer.cookies
        assert not await self.is_in()


@pytest.fixture
async def visitor(rig):
    async with httpx.AsyncClient(trust_env=False, verify=NO_AUTHORITIES, timeout=30) as http:
        yield Visitor(rig, http)


@pytest.mark.parametrize("provider", LISTED)
async def test_only_a_listed_person_with_a_fresh_code_and_their_own_state_gets_in(rig, visitor, provider):
    await visitor.serve()
    account, get = LISTED[provider], visitor.http.get
    await visitor.assert_refused(await visitor.sign_in(provider, f"not{account}"), "is not listed in OPERATORS")
    await visitor.assert_refused(await get(await visitor.consent(provider, account, cancel="yes")), "cancelled")

    back = await visitor.consent(provider, account)
    for wrong in (back.copy_set_param("state", "wröng"), back.copy_remove_param("state")):
        await visitor.assert_refused(await get(wrong), "began in another browser")
    visitor.http.cookies.clear()
    await visitor.assert_refused(await get(back), "began in another browser")
    # The code is unspent, but PKCE ties it to the attempt for which it was issued.
    swapped = (await visitor.consent(provider, account)).copy_set_param("code", back.params["code"])
    await visitor.assert_refused(await get(swapped), "refused the code")
    assert rig.stored.count("sign_ins") == 0

    back = await visitor.consent(provider, account.upper(), "/?view=all&words=a%20b")
    cookies_before = httpx.Cookies(visitor.http.cookies)
    assert (await get(back)).headers["location"] == "/?view=all&words=a%20b"
    assert await visitor.is_in()
    visitor.http.cookies = cookies_before
    await visitor.assert_refused(await get(back), "was already used")
    assert rig.stored.count("sign_ins") == 1
    assert (await visitor.sign_in(provider, account, "//evil.example")).headers["location"] == "/"


async def test_an_id_token_must_be_for_this_sign_in_and_carry_a_verified_address(rig, visitor):
    await visitor.serve()
    provider = rig.sandbox.openid
    for provider.claims, words in [
        ({"email_verified": False}, "has not verified kim@example.com"),
        ({"email_verified": "false"}, "has not verified"),
        ({"email_verified": None}, "has not verified"),
        ({"email": None}, "gave no email address"),
        ({"email": "@ana"}, "is not listed"),
        ({"email": "\N{KELVIN SIGN}im@example.com"}, "is not listed"),
        ({"email": "<b>@example.com"}, "&lt;b&gt;@example.com is not listed"),
        ({"aud": "another-client"}, "could not be verified"),
        ({"iss": "https://other.example"}, "could not be verified"),
        ({"nonce": "another"}, "could not be verified"),
        ({"exp": 1}, "could not be verified"),
    ]:
        await visitor.assert_refused(await visitor.sign_in("oidc", "kim@example.com"), words)
    provider.claims = {}
    del provider.key
    await visitor.assert_refused(await visitor.sign_in("oidc", "kim@example.com"), "could not be verified")


async def test_providers_that_differ_within_the_standard_work(rig, visitor):
    provider = rig.sandbox.openid
    provider.issuer_path, provider.email_in_id_token, provider.claims = "/openid/", False, {"email_verified": "true"}
    rig.sandbox.oauth2.confidential = False
    await visitor.serve(X_CLIENT_SECRET="", TOKEN_KEY="a long random string")
    for name, account in LISTED.items():
        await visitor.sign_in(name, account)
        assert await visitor.is_in()


async def test_a_handle_stays_with_the_account_that_first_signed_in_with_it(rig, visitor):
    await visitor.serve()
    await visitor.sign_in("x", "ana")
    rig.world.rename("ana", "ana_moved")
    del rig.world.accounts["ana"]
    rig.world.account("someone")  # The sandbox numbers its accounts by counting them.
    await visitor.serve()
    await visitor.assert_refused(await visitor.sign_in("x", "ana"), "a different X account")
    await visitor.sign_in("x", "ana_moved")
    assert await visitor.is_in()


async def test_an_address_stays_with_the_account_that_first_signed_in_with_it(rig, visitor):
    await visitor.serve()
    await visitor.sign_in("oidc", "kim@example.com")
    rig.sandbox.openid.claims = {"sub": "its next holder"}
    await visitor.assert_refused(await visitor.sign_in("oidc", "kim@example.com"), "first signed in with it")
    rig.sandbox.openid.claims = {"email": "kim.moved@example.com"}
    await visitor.sign_in("oidc", "kim@example.com")
    assert await visitor.is_in()


async def test_taking_someone_off_the_list_ends_their_sessions_and_nobody_elses(rig, visitor):
    await visitor.serve()
    cookies = [(await visitor.sign_in(*each)).cookies["lastword"] for each in LISTED.items()]
    cookies.append((await visitor.http.post(f"{rig.url}/sign-in", data={"token": TOKEN})).cookies["lastword"])
    for listed, expected in [
        ("kim@example.com", [False, True, True]),
        ("@ana, kim@example.com", [False, True, True]),
        ("", [False, False, True]),
    ]:
        await visitor.serve(OPERATORS=listed)
        found = []
        for cookie in cookies:
            visitor.http.cookies = {"lastword": cookie}
            found.append(await visitor.is_in())
        assert found == expected


async def test_signing_in_leaves_the_bots_grant_alone_even_when_it_fails(rig, visitor):
    await visitor.serve(**rig.oauth2_only(X_REFRESH_TOKEN=rig.sandbox.oauth2.seed(), OPERATORS="ana, lastword"))
    await rig.reply_to(await rig.say("bo", "@lastword hello"))
    grant, refresh_tokens = rig.stored.grants(), dict(rig.sandbox.oauth2.refresh_tokens)
    for handle in ("ana", "lastword"):
        await visitor.sign_in("x", handle)
        assert await visitor.is_in()
    for fault in (UNAUTHORIZED, NO_CREDITS):
        rig.x.fail_next("GET /2/users/me", fault)
        await visitor.assert_refused(await visitor.sign_in("x", "ana"), f"HTTP {fault.status}", 502)
    assert (rig.stored.grants(), rig.sandbox.oauth2.refresh_tokens) == (grant, refresh_tokens)
    assert rig.x.requests["POST /2/oauth2/revoke"] == 0
    assert (await rig.reply_to(await rig.say("cy", "@lastword hello"))).author is rig.world.bot


async def test_the_history_says_who_did_what(rig, visitor):
    async def act(path):
        (await visitor.http.post(f"{rig.url}/api/{path}", json={}, headers={"Origin": rig.url})).raise_for_status()

    async def names(mention):
        history = (await rig.until(mention))["history"]
        assert not any(step.get("name") for step in history if step["actor"] != "operator")
        return [(step["status"], step.get("name")) for step in history if step["actor"] == "operator"]

    await visitor.serve(REPLY_MODE="review")
    sent, blocked, by_token = mentions = [await rig.say(who, "@lastword hello") for who in ("bo", "cy", "di")]
    for mention in mentions:
        await rig.until(mention, "held")
    await visitor.sign_in("x", "ana")
    await act(f"engagements/{sent.id}/draft")
    await act(f"engagements/{sent.id}/reply")
    await rig.reply_to(sent)
    await visitor.sign_in("oidc", "kim@example.com")
    await act("authors/cy/block")
    # X is down at first, so the retraction is finished after Kim's request has ended.
    rig.x.fail_next(DELETE, OUTAGE)
    await act(f"engagements/{sent.id}/retract")
    await rig.until(sent, reason="retracted")
    await rig.post(f"/api/engagements/{by_token.id}/reject")

    assert await names(sent) == [("held", "@ana"), ("posting", "@ana"), ("skipped", "kim@example.com")]
    assert await names(blocked) == [("skipped", "kim@example.com")]
    assert await names(by_token) == [("skipped", None)]


async def test_a_provider_that_fails_is_explained_on_the_sign_in_page(rig, visitor):
    await visitor.serve()
    rig.x.fail_next(openid.DISCOVERY, OUTAGE)
    await visitor.assert_refused(await visitor.http.get(f"{rig.url}/sign-in/oidc"), "HTTP 503", 502)
    for provider, endpoint in (("x", oauth2.TOKEN), ("oidc", openid.TOKEN)):
        for fault, words, status in [
            (OUTAGE, "HTTP 503", 502),
            (Fault(drop=True), "no answer", 502),
            (Fault(401, {"error": "invalid_client"}), "client id or secret", 403),
        ]:
            rig.x.fail_next(endpoint, fault)
            await visitor.assert_refused(await visitor.sign_in(provider, LISTED[provider]), words, status)


@pytest.mark.parametrize(
    "typed",
    [
        "@Ana,Kim@Example.com",
        " ana ;\r\n kim@example.com, ",
        "@ana kim@example.com",
        '["https://x.com/ana", "kim@example.com"]',
    ],
)
def test_the_list_is_read_as_people_type_it(typed):
    assert build_settings({"OPERATORS": typed}).operators.names == {"@ana", "kim@example.com"}


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("@bo, Ana Smith", "Entry 2 is neither"),
        ("@example.com", "Entry 1 is neither"),
        ("*@example.com", "Entry 1 is neither"),
        ("kim@example", "Entry 1 is neither"),
        ("@ana", "X_CLIENT_ID is missing"),
        ("kim@example.com", "OIDC_CLIENT_ID is missing"),
    ],
)
def test_a_list_that_cannot_work_is_refused_at_start(typed, words):
    with pytest.raises(BadSettings, match=words):
        build_settings({"OPERATORS": typed, "REPLY_MODE": "off"}, Need.SERVING)


async def test_two_tabs_each_return_to_their_own_page_and_an_ended_session_is_explained(rig, visitor):
    await visitor.serve()
    pressed = await visitor.http.post(f"{rig.url}/api/pause", headers={"sec-fetch-site": "same-origin"})
    assert (pressed.status_code, pressed.json()["message"].split(".")[0]) == (401, "You are no longer signed in")
    first = await visitor.consent("x", "ana", "/results")
    earlier = httpx.Cookies(visitor.http.cookies)
    second = await visitor.consent("x", "ana", "/overview")
    visitor.http.cookies.update(earlier)
    assert [(await visitor.http.get(back)).headers["location"] for back in (first, second)] == ["/results", "/overview"]

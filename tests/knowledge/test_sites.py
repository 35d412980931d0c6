"""A real little help site on loopback, and the stored files that it and the operator's answers become."""

import asyncio
import gzip
import json
import tracemalloc
import zlib

import httpx
import pytest
from starlette.responses import HTMLResponse, RedirectResponse, Response

from lastword.config.load import build_settings
from lastword.core.errors import UserError
from lastword.knowledge.sites.crawl import Limits, crawl
from lastword.knowledge.sites.pages import read_page
from lastword.runtime.http_server import bind, listening
from tests.support.processes import run
from tests.support.rig import eventually

DOWN = Response(status_code=503)


def page(text, *links, head="", **more):
    anchors = "".join(f'<a href="{link}">More</a>' for link in links)
    return HTMLResponse(f"<html><head>{head}</head><body><nav>{anchors}</nav><main><p>{text}</p></main>", **more)


def sitemap(tag, *urls):
    entries = "".join(f"<{tag}><loc> {url} </loc></{tag}>" for url in urls)
    return f'<list xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</list>'.encode()


class Website:
    def __init__(self):
        self.asked, self.everywhere = [], None
        self.pages = {
            "/help/": page("Welcome to the help centre.", "refunds", "shipping#top"),
            "/help/refunds": page("Refunds take nine days.", "/help/"),
            "/help/shipping": page("Shipping is free.", "customs"),
            "/help/customs": page("Customs fees are yours."),
        }

    async def __call__(self, scope, receive, send):
        if scope["type"] == "http":
            self.asked.append(scope["path"])
            await (self.everywhere or self.pages.get(scope["path"], Response(status_code=404)))(scope, receive, send)

    async def crawl(self, excluded="", **limits):
        (site,) = build_settings({"FACTS_URLS": f"{self.url}/help/,{excluded}"}).facts_urls
        async with httpx.AsyncClient(trust_env=False) as http:
            return await crawl(http, site, [], Limits(**limits))

    def names(self, urls):
        return {url.removeprefix(f"{self.url}/help/") for url in urls}


@pytest.fixture
async def website():
    site = Website()
    async with listening(site, bind("127.0.0.1", 0)) as site.url:
        yield site


async def ready(rig):
    async def listing():
        facts = await rig.get("/api/facts")
        return facts["ready"] and facts

    return await eventually(listing)


async def test_links_are_followed_only_where_the_owner_and_the_site_allow(website):
    other_host = website.url.replace("127.0.0.1", "localhost")
    never = ["/helpdesk", "/blog", "%2e%2e/blog", "forum/1", "Forum/2", "%66orum/3", "staff", f"{other_host}/help/far"]
    never.append("hc/en-us/community/posts/1")
    odd = [
        "moved",
        "away",
        "elsewhere",
        "to-forum",
        "loop",
        "unlisted",
        "header",
        "copy",
        "logo",
        "big",
        "latin",
        "gone",
    ]
    website.pages |= {
        "/robots.txt": Response("\ufeffUser-agent: *\r\nDisallow: /help/staff"),
        "/sitemap.xml": page("No such page."),
        "/help/customs": page("Customs fees are yours.", *never, *odd, "mailto:a@example.com", "http://[bad"),
        "/help/moved": RedirectResponse("/help/new"),
        "/help/new": page("This page has moved here."),
        "/help/away": RedirectResponse("/blog"),
        "/help/elsewhere": RedirectResponse(f"{other_host}/help/far"),
        "/help/to-forum": RedirectResponse("/help/forum/1"),
        "/help/loop": RedirectResponse("/help/loop"),
        "/help/unlisted": page("Unlisted.", head='<META NAME="Robots" content="NOINDEX, follow">'),
        "/help/header": page("Also unlisted.", headers={"X-Robots-Tag": "noindex"}),
        "/help/copy": page("Refunds take nine days."),
        "/help/logo": Response(b"\x89PNG", media_type="image/png"),
        "/help/big": page("long " * 2000),
        "/help/latin": Response("<p>Un café.</p>".encode("cp1252"), media_type="text/html; charset=windows-1252"),
    }
    reading = await website.crawl("!/help/forum", page_bytes=5000)
    assert website.names(reading.pages) == {"", "refunds", "shipping", "customs", "new", "latin"}
    assert [
        path for path in website.asked if any(w in path for w in ("desk", "blog", "orum/", "staff", "far", "hc/"))
    ] == []
    reasons = {"staff": "robots", "forum/1": "excludes", "away": "outside", "unlisted": "noindex", "header": "noindex"}
    reasons |= {"copy": "same text", "logo": "not an HTML", "big": "larger", "gone": "404"}
    assert [name for name, why in reasons.items() if why not in reading.left_out[f"{website.url}/help/{name}"]] == []
    assert not reading.failures


@pytest.mark.parametrize(
    ("label", "encoding", "text"),
    [("ISO-8859-1", "cp1252", "It’s €5."), ("ISO-8859-1", "utf-8-sig", "It’s €5."), ("Shift_JIS", "cp932", "①送料")],
)
async def test_the_encoding_in_a_header_is_read_as_a_browser_reads_it(website, label, encoding, text):
    website.pages["/help/"] = Response(f"<p>{text}</p>".encode(encoding), media_type=f"text/html; charset={label}")
    ((url, packed),) = (await website.crawl()).pages.items()
    assert [passage.text for passage in read_page(url, zlib.decompress(packed)).passages] == [text]


async def test_a_page_that_comes_compressed_is_unpacked_only_as_far_as_the_limit(website):
    for name, body in ("refunds", b"<p>Refunds take nine days.</p>"), ("shipping", b" " * 30_000_000):
        website.pages[f"/help/{name}"] = HTMLResponse(gzip.compress(body), headers={"Content-Encoding": "gzip"})
    tracemalloc.start()
    try:
        reading = await website.crawl(page_bytes=100_000)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert website.names(reading.pages) == {"", "refunds"}
    assert "larger" in reading.left_out[f"{website.url}/help/shipping"]
    assert peak_bytes < 15_000_000


async def test_a_redirect_to_a_malformed_name_fails_only_that_page(website):
    website.pages["/help/shipping"] = RedirectResponse("http://xn--/")
    reading = await website.crawl()
    assert website.names(reading.pages) == {"", "refunds"}


async def test_a_sitemap_decides_the_pages_and_the_limits_stop_a_reading(website):
    assert (await website.crawl(pages=2)).limit_reached == "2 pages"
    assert website.names((await website.crawl(text_bytes=1)).pages) == {""}
    website.pages["/robots.txt"] = Response("User-agent: *\nCrawl-delay: 60")
    assert (await website.crawl(seconds=0.2)).timed_out

    url = website.url
    listed = sitemap("url", f"{url}/help/shipping", f"{url}/help/refunds", f"{url}/blog")
    website.pages |= {
        "/robots.txt": Response(f"Sitemap: {url}/index.xml"),
        "/index.xml": Response(sitemap("sitemap", f"{url}/index.xml", f"{url}/pages.xml.gz")),
        "/pages.xml.gz": Response(gzip.compress(listed)),
    }
    assert website.names((await website.crawl()).pages) == {"shipping", "refunds"}
    del website.pages["/pages.xml.gz"]
    assert list((await website.crawl()).failures) == [f"{url}/pages.xml.gz"]


@pytest.mark.parametrize("more", ["example.com", "!forum", "!/forum", "!/help/*/posts", "https://a:b@example.com"])
def test_a_setting_that_would_not_do_what_it_seems_to_is_refused(more):
    with pytest.raises(UserError, match="FACTS_URLS"):
        build_settings({"FACTS_URLS": f"https://example.com/help, {more}"})


async def test_the_stored_pages_follow_the_site_and_outlast_its_bad_days(rig, website):
    async def restart(more=""):
        await rig.start(FACTS_URLS=f"{website.url}/help/,{more}")
        facts = await ready(rig)
        (site,), link = facts["sites"], (await rig.get("/api/status"))["links"]["sites"]
        assert (link["state"] == "failing") == bool(site["problem"])
        return website.names(each["file"] for each in facts["indexed"]), site["problem"]

    everything = {"", "refunds", "shipping", "customs"}
    assert await restart() == (everything, None)
    await rig.reply_to(await rig.say("ana", "@lastword how long do refunds take?"))
    assert rig.model.calls[-1].data["owner_passages"][0]["text"] == "Refunds take nine days."
    assert (await rig.get("/api/facts/search", q="refunds?"))[0]["url"] == f"{website.url}/help/refunds"

    for website.everywhere in DOWN, Response(status_code=404), page("Back soon."):
        pages, problem = await restart()
        assert pages == everything and "4 pages is still in use" in problem
    assert (await rig.get("/api/facts/search", q="refunds?"))[0]["text"] == "Refunds take nine days."

    website.everywhere, website.pages["/help/shipping"] = None, DOWN
    del website.pages["/help/refunds"]
    pages, problem = await restart()
    assert pages == everything - {"refunds"} and "shipping: It answered 503" in problem

    website.everywhere = DOWN
    assert (await restart("!/help/customs"))[0] == {"", "shipping"}
    await rig.start()
    assert (await ready(rig))["indexed"] == []
    assert (await rig.get("/api/status"))["links"]["sites"]["state"] != "failing"


async def test_a_mention_waits_for_a_site_that_has_never_been_read(rig, website):
    website.pages["/robots.txt"] = Response("User-agent: *\nCrawl-delay: 0.4")
    await rig.start(FACTS_URLS=f"{website.url}/help/")
    await rig.reply_to(await rig.say("ana", "@lastword how long do refunds take?"))
    assert rig.model.calls[-1].data["owner_passages"][0]["text"] == "Refunds take nine days."


async def test_a_running_service_sees_what_the_command_reads(rig, website, tmp_path):
    settings = {"FACTS_URLS": f"{website.url}/help/", "DATABASE_URL": rig.database_url}
    await rig.start(**settings)
    await ready(rig)
    website.pages["/help/refunds"] = page("Refunds take two days.")
    listed = json.loads((await run("facts", "--refresh", "--json", folder=tmp_path, settings=settings)).out)
    assert await ready(rig) == listed | {"ready": True}
    assert (await rig.get("/api/facts/search", q="refunds?"))[0]["text"] == "Refunds take two days."
    assert website.asked.count("/help/refunds") == 2


async def test_a_typed_answer_is_a_fact_and_two_people_cannot_overwrite_each_other(rig):
    await rig.start()
    first = await rig.post("/api/facts/answers", question="Do you ship to Iceland?", answer="No.")
    edit = {"question": " do you ship to  Iceland", "answer": "Yes, in <b>7</b> days.", "version": first["version"]}
    both = await asyncio.gather(*(rig.api.post("/api/facts/answers", json=edit) for _ in range(2)))
    assert sorted(response.status_code for response in both) == [200, 409]
    assert (await rig.api.post("/api/facts/answers", json=edit | {"answer": " "})).status_code == 400
    await rig.start()
    assert [each["text"] for each in await rig.get("/api/facts/search", q="Iceland?")] == [edit["answer"]]
    assert rig.stored.count("stored_files") == 2

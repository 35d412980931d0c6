import csv
import io

from lastword.sandbox.model.server import verdict
from tests.support.history import store_old_posts


async def test_the_csv_holds_every_match_and_no_formula_or_escape(bot):
    await bot.post("/api/pause")
    await bot.say("eve", '=HYPERLINK("x"),\x1b[2J\n@lastword')
    eve = bot.stored.mention()
    copy = {"target_id": eve.target_id, "author_id": eve.author_id, "posted_at": eve.posted_at}
    bot.stored.add_mentions([copy] * 1200, status="failed")
    answer = await bot.api.get("/api/engagements.csv?status=failed")
    rows = list(csv.DictReader(io.StringIO(answer.content.decode("utf-8-sig"))))
    assert len({row["post_id"] for row in rows}) == 1200
    assert rows[0]["text"] == '\'=HYPERLINK("x"),\\x1b[2J\n@lastword'
    bot.stored.change("engagements", {"post_id": "7"}, kind="bug", topic="=1+1", missing_fact=True)
    assert ",bug,'=1+1,,,True\r\n" in (await bot.api.get("/api/engagements.csv?kind=bug")).text


async def test_words_and_phrases_are_found_in_the_post_or_the_reply(rig):
    await rig.start(REPLY_MODE="review")
    for who, text, draft in (
        ("ana", "100% Marmalade toast, it’s a so—so\nstart…", "Noted."),
        ("bo", "100 toasts. It's marmalade on 'rye bread'", "That’s a Breakfast."),
        ("cy", "今日は晴れ (C++) a\\b ΟΔΟΣ STRASSE", "Enjoy it, κόσμος."),
    ):
        rig.model.says(verdict("reply", draft))
        await rig.until(await rig.say(who, f"@lastword {text}"), "held")

    for words, expected in {
        "TOAST": "bo ana",
        "toast marmalade": "bo ana",
        "100%": "ana",
        "晴れ": "cy",
        "οδος": "cy",
        "ΚΌΣΜΟΣ straße": "cy",
        "_": "",
        '"': "",
        "it's": "bo ana",
        "IT’S": "bo ana",
        '"marmalade toast"': "ana",
        "“marmalade  toast” 100": "ana",
        '"marmalade toast': "ana",
        '"toast marmalade"': "",
        "'it's marmalade'": "bo",
        '"so-so start..."': "ana",
        '"(c++) a\\b"': "cy",
        '"t.ast, it"': "",
        "breakfast": "bo",
        '"that\'s a breakfast"': "bo",
        "marmalade noted": "ana",
        "breakfast rye": "bo",
        "breakfast noted": "",
        "\0 \0": "cy bo ana",
    }.items():
        assert [item["author"] for item in await rig.items(words=words)] == expected.split(), words


async def test_a_common_word_is_found_and_counted_like_a_rare_one(bot):
    store_old_posts(bot.database_url, bot.world.bot, 3300)
    every_30th = [str(post_id) for post_id in range(30, 3301, 30)]
    bot.stored.change("posts", text="Isn’t it so")
    bot.stored.change("posts", {"id": every_30th}, text="Isn’t it odd")
    bot.stored.change_mentions(draft=None)
    bot.stored.change("engagements", {"post_id": every_30th[::10]}, draft="Very.")
    for words, count in (("isn't", "1,000+"), ("isn't odd", "110"), ("isn't very", "11"), ("very", "11")):
        assert f">{count} matches in All<" in (await bot.api.get("/", params={"view": "all", "words": words})).text


async def test_days_are_in_utc_and_are_those_of_arrival_unless_posting_is_asked_for(rig):
    rig.sql(f"ALTER DATABASE {rig.stored.database_name()} SET timezone = 'Pacific/Auckland'")
    await rig.start(REPLY_MODE="review")
    await rig.until(await rig.say("ana", "@lastword hello"), "held")
    rig.stored.change_mentions(posted_at="2026-03-01 23:59:59.9Z", received_at="2026-03-02 00:00Z")

    async def days(**more):
        return [
            day for day in ("2026-03-01", "2026-03-02", "2026-03-03") if await rig.items(since=day, until=day, **more)
        ]

    assert (await days(), await days(dates="posted")) == (["2026-03-02"], ["2026-03-01"])

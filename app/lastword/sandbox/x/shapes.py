"""The sandbox's accounts, posts and events in X's JSON formats."""

import html
import re
from collections.abc import Collection, Sequence
from typing import Any

from lastword.core.formatting import Json, shortened
from lastword.sandbox.x.world import Account, Tweet


def _shorten(text: str, tweet: Tweet, *, legacy: bool = False) -> tuple[str, list[Json]]:
    """Escape the text and swap its links for t.co ones. The current format ends it with a link to the post's media."""
    urls: list[Json] = []
    pages = {each.url: {"title": each.title, "description": each.description} for each in tweet.attached.previews}
    if (pictures := tweet.attached.pictures) and not legacy:
        kind = "photo" if pictures[0].type == "photo" else "video"
        text += f" https://x.com/{tweet.author.handle}/status/{tweet.id}/{kind}/1"

    def swap(match: re.Match[str]) -> str:
        urls.append({"url": f"https://t.co/x{len(urls):09}", "expanded_url": match[0]})
        if page := pages.get(match[0]):
            urls[-1] |= {"unwound": page} if legacy else page
        return str(urls[-1]["url"])

    return html.escape(re.sub(r"https?://\S+", swap, text), quote=False), urls


def _entities(tweet: Tweet, text: str, urls: list[Json], *, legacy: bool = False) -> Json:
    mentions = []
    for match in re.finditer(r"@(\w+)", text):
        for account in set(tweet.tagged):
            if account.handle.lower() == match[1].lower():
                old = {"id_str": account.id, "screen_name": account.handle, "indices": list(match.span())}
                new = {
                    "id": account.id,
                    "username": account.handle,
                    "start": match.start(),
                    "end": match.end(),
                }
                mentions.append(old if legacy else new)
    return {
        "user_mentions" if legacy else "mentions": mentions,
        "urls": [u for u in urls if u["url"] in text],
    }


def attachments(tweets: Sequence[Tweet]) -> Json:
    """The media and the polls of these posts, as they appear among `includes`."""
    media = [
        {
            "media_key": each.key,
            "type": each.type,
            "url" if each.type == "photo" else "preview_image_url": each.url,
        }
        | ({"alt_text": each.alt_text} if each.alt_text else {})
        for tweet in tweets
        for each in tweet.attached.pictures
    ]
    polls = [{"id": tweet.id, "options": _options(tweet, "label")} for tweet in tweets if tweet.attached.poll]
    return {key: found for key, found in (("media", media), ("polls", polls)) if found}


def _options(tweet: Tweet, key: str) -> list[Json]:
    return [{"position": position, key: label} for position, label in enumerate(tweet.attached.poll, 1)]


def user(account: Account, fields: Collection[str] = ("affiliation", "protected")) -> Json:
    label = {"affiliation": {"description": "Automated", "badge_url": "/badge.png"}}
    return {
        "id": account.id,
        "username": account.handle,
        "name": account.handle.title(),
        **({"protected": account.protected} if "protected" in fields else {}),
        **(label if "affiliation" in fields and account.automated else {}),
    }


def post(tweet: Tweet, fields: Collection[str] | None = None) -> Json:
    """If `fields` is given, the post has only those and the three that X always sends."""
    body, urls = _shorten(tweet.body, tweet)
    text = tweet.prefix + shortened(body, 280)
    references = (("replied_to", tweet.parent), ("quoted", tweet.quoted), ("retweeted", tweet.reposted))
    keys = {
        "media_keys": [each.key for each in tweet.attached.pictures],
        "poll_ids": tweet.attached.poll and [tweet.id],
    }
    optional = {
        "attachments": {name: ids for name, ids in keys.items() if ids},
        "author_id": tweet.author.id,
        "conversation_id": tweet.conversation_id,
        "created_at": f"{tweet.created_at:%Y-%m-%dT%H:%M:%S}.000Z",
        "display_text_range": [len(tweet.prefix), len(text)],
        "entities": _entities(tweet, text, urls),
        "in_reply_to_user_id": tweet.parent and tweet.parent.author.id,
        "referenced_tweets": [{"type": kind, "id": other.id} for kind, other in references if other],
        "note_tweet": len(body) > 280 and {"text": body, "entities": _entities(tweet, body, urls)},
        "public_metrics": {
            "like_count": tweet.likes,
            "retweet_count": 0,
            "reply_count": sum(not answer.deleted for answer in tweet.answers),
            "quote_count": 0,
            "impression_count": tweet.views,
        },
    }
    always = {"id": tweet.id, "text": text, "edit_history_tweet_ids": [*tweet.earlier_ids, tweet.id]}
    return always | {name: value for name, value in optional.items() if value and (fields is None or name in fields)}


def legacy_post(tweet: Tweet) -> Json:
    whole, urls = _shorten(tweet.text, tweet, legacy=True)
    text = shortened(whole, 140)
    shaped: Json = {
        "id": int(float(tweet.id)),
        "id_str": tweet.id,
        "created_at": f"{tweet.created_at:%a %b %d %H:%M:%S +0000 %Y}",
        "text": text,
        "truncated": text != whole,
        "display_text_range": [len(tweet.prefix), len(text)],
        "in_reply_to_status_id_str": tweet.parent and tweet.parent.id,
        "in_reply_to_user_id_str": tweet.parent and tweet.parent.author.id,
        "user": {
            "id_str": tweet.author.id,
            "screen_name": tweet.author.handle,
            "protected": tweet.author.protected,
            "name": tweet.author.handle.title(),
        },
        "entities": _entities(tweet, text, urls, legacy=True),
        "edit_history": {
            "initial_tweet_id": tweet.first_id,
            "edit_tweet_ids": [*tweet.earlier_ids, tweet.id],
        },
    }
    if text != whole:
        shaped["extended_tweet"] = {
            "full_text": whole,
            "display_text_range": [len(tweet.prefix), len(whole)],
            "entities": _entities(tweet, whole, urls, legacy=True),
        }
    body = shaped.get("extended_tweet", shaped)
    if pictures := tweet.attached.pictures:
        media = [{"type": p.type, "media_url_https": p.url, "ext_alt_text": p.alt_text or None} for p in pictures]
        body["extended_entities"] = {"media": media}
    if tweet.attached.poll:
        body["entities"]["polls"] = [{"options": _options(tweet, "text")}]
    for key, other in (("quoted_status", tweet.quoted), ("retweeted_status", tweet.reposted)):
        if other:
            shaped[key] = legacy_post(other)
    return shaped


def legacy_event(bot: Account, **events: Any) -> Json:
    return {"for_user_id": bot.id, **events}


def activity_event(
    bot: Account, event_type: str, payload: Json, users: Sequence[Account] = (), extras: Json | None = None
) -> Json:
    includes = ({"users": [user(account) for account in users]} if users else {}) | (extras or {})
    return {
        "data": {
            "event_type": event_type,
            "filter": {"user_id": bot.id},
            "payload": payload,
            "includes": includes,
        }
    }


def activity_events(bot: Account, tweet: Tweet, *, with_attachments: bool = True) -> list[Json]:
    """Every event that the post sets off. As in X's samples, reply and quote events leave out the author."""
    extras = attachments([tweet]) if with_attachments else {}
    if tweet.author is bot:
        return [activity_event(bot, "post.create", post(tweet), [bot], extras)]
    kinds = {
        "post.mention.create": bot in tweet.typed and not tweet.reposted,
        "post.reply.create": tweet.parent and tweet.parent.author is bot,
        "post.quote.create": tweet.quoted and tweet.quoted.author is bot,
    }
    return [
        activity_event(bot, kind, post(tweet), [tweet.author] if kind == "post.mention.create" else [], extras)
        for kind, fires in kinds.items()
        if fires
    ]

"""Reads a post's images, videos, links and polls from either of X's formats."""

import re
from collections.abc import Collection, Iterable
from typing import Any

from pydantic import AliasPath, Field

from lastword.core.attachments import Attachment, Kind
from lastword.x.wire import Entities, Link, Text, Wire, either, readable_ones

_MAX_OF_A_KIND = 4
_MAX_CHARS = 1000
"""X's own limit on alt text. Nothing limits the title that a page gives itself."""
_POST_ADDRESS = re.compile(
    r"https?://(?:\w+\.)?(?:x|twitter)\.com/[\w/]+/status/(\d+)(?:/(photo|video)/\d)?/?(?:\?.*)?"
)
_PHOTO_KEY_PREFIX = "3_"


def _short(text: str) -> str:
    return text.strip()[:_MAX_CHARS]


class Media(Wire):
    media_key: str = ""
    type: str = "photo"
    url: Text = Field(default="", validation_alias=either("media_url_https", "preview_image_url", "url"))
    alt_text: Text = Field(default="", validation_alias=either("alt_text", "ext_alt_text"))

    def attachment(self) -> Attachment:
        kind = Kind.IMAGE if self.type == "photo" else Kind.VIDEO
        return Attachment(kind, _short(self.url), _short(self.alt_text), needs_lookup=not self.url)


class _Option(Wire):
    label: Text = Field(validation_alias=either("label", "text"))


class Poll(Wire):
    id: str = Field("", coerce_numbers_to_str=True)
    options: list[_Option]

    def attachment(self) -> Attachment:
        return Attachment(Kind.POLL, options=tuple(_short(each.label) for each in self.options[:_MAX_OF_A_KIND]))


class Keys(Wire):
    """The current format names a post's media and polls here, and sends them apart from the post."""

    media_keys: list[str] = Field(default_factory=list)
    poll_ids: list[str] = Field(default_factory=list)


class _Preview(Wire):
    """What X has read of a linked page. The old format nests it under `unwound`."""

    url: Text = Field(default="", validation_alias=either("unwound_url", AliasPath("unwound", "url")))
    title: Text = Field(default="", validation_alias=either("title", AliasPath("unwound", "title")))
    description: Text = Field(default="", validation_alias=either("description", AliasPath("unwound", "description")))


def named_by(keys: Keys, metadata: list[Any], media: list[Any], polls: list[Any]) -> list[Attachment]:
    """The attachments that `keys` names. One that is not among `media` or `polls` is marked for a lookup."""
    alt_texts = {each.media_key: each.alt_text for each in readable_ones(Media, metadata)}
    sent_media = {each.media_key: each for each in readable_ones(Media, media)}
    sent_polls = {each.id: each.attachment() for each in readable_ones(Poll, polls)}
    found = []
    for key in keys.media_keys:
        item = sent_media.get(key) or Media(type="photo" if key.startswith(_PHOTO_KEY_PREFIX) else "video")
        found.append(item.model_copy(update={"alt_text": item.alt_text or alt_texts.get(key, "")}).attachment())
    return found + [sent_polls.get(poll_id) or Attachment(Kind.POLL, needs_lookup=True) for poll_id in keys.poll_ids]


def with_links(
    attached: Collection[Attachment], entities: Iterable[Entities], quoted_id: str | None
) -> tuple[Attachment, ...]:
    """Adds the post's links. X also lists the post's own media and the post that it quotes as links."""
    has_media = any(each.kind in (Kind.IMAGE, Kind.VIDEO) for each in attached)
    linked: dict[str, Attachment] = {}
    for link in (link for each in entities for link in each.urls if link.expanded_url or link.url):
        address = link.expanded_url or link.url
        on_x = _POST_ADDRESS.fullmatch(address)
        if on_x and on_x[1] == quoted_id:
            continue
        if on_x and on_x[2]:
            if not has_media:
                linked[address] = Attachment(Kind.IMAGE if on_x[2] == "photo" else Kind.VIDEO, needs_lookup=True)
        elif address not in linked or not linked[address].title:
            linked[address] = _linked_page(link, address)
    return (*list(attached)[: _MAX_OF_A_KIND + 1], *list(linked.values())[:_MAX_OF_A_KIND])


def _linked_page(link: Link, address: str) -> Attachment:
    preview = next(iter(readable_ones(_Preview, [link.model_extra])), _Preview())
    url, title, description = _short(preview.url or address), _short(preview.title), _short(preview.description)
    return Attachment(Kind.LINK, url, title=title, description=description)

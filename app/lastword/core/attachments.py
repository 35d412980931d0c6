"""What a post shows beside its text: images, videos, links and polls."""

import base64
import re
from dataclasses import dataclass
from enum import StrEnum

MAX_IMAGES = 4
"""The most images that one request to the model holds."""

_IMAGE_FORMATS = {
    "jpeg": rb"\xff\xd8\xff",
    "png": rb"\x89PNG\r\n\x1a\n",
    "webp": rb"RIFF....WEBP",
    "gif": rb"GIF8[79]a",
}


class Kind(StrEnum):
    IMAGE = "image"
    VIDEO = "video"
    """Animated GIFs too, which X stores as videos."""
    LINK = "link"
    POLL = "poll"


@dataclass(frozen=True, slots=True)
class Attachment:
    """Its words are other people's text, and are kept only as long as the post's own."""

    kind: Kind
    url: str = ""
    """The address of the linked page, of the image, or of a still from the video."""
    alt_text: str = ""
    title: str = ""
    description: str = ""
    options: tuple[str, ...] = ()
    needs_lookup: bool = False
    """X named it without sending it."""

    @property
    def picture_url(self) -> str:
        return self.url if self.kind in (Kind.IMAGE, Kind.VIDEO) else ""

    @property
    def words(self) -> dict[str, str | list[str]]:
        """What a person could read of it, without the fields that are empty."""
        fields: dict[str, str | list[str]] = {
            "url": self.url if self.kind is Kind.LINK else "",
            "alt_text": self.alt_text,
            "title": self.title,
            "description": self.description,
            "options": list(self.options),
        }
        return {name: value for name, value in fields.items() if value}

    @property
    def summary(self) -> str:
        """One line for the operator, such as "Poll: tea · coffee"."""
        parts = [part for value in self.words.values() for part in ([value] if isinstance(value, str) else value)]
        return " ".join(f"{self.kind.title()}: {' · '.join(parts) or '(no description)'}".split())


def image_type(content: bytes) -> str | None:
    """The media type that the first bytes show, or None if they are not those of an image that models read."""
    return next(
        (f"image/{name}" for name, start in _IMAGE_FORMATS.items() if re.match(start, content, re.DOTALL)), None
    )


def data_url(content: bytes) -> str | None:
    media_type = image_type(content)
    return media_type and f"data:{media_type};base64,{base64.b64encode(content).decode()}"

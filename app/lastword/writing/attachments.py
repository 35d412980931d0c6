"""How attachments reach the model: which are shown, and what happens if a provider refuses the images."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import structlog

from lastword.config.files import BadFile
from lastword.core.attachments import MAX_IMAGES, Attachment, data_url
from lastword.core.failures import Failure, Outage, RateLimited
from lastword.core.thread import Thread
from lastword.writing.brief import Brief

log = structlog.get_logger()

T = TypeVar("T")

MAX_FILE_BYTES = 5_000_000


def nearby(thread: Thread) -> list[tuple[str, Attachment]]:
    """Each attachment with the post that it is on. The mention's come first, so that its images are sent first."""
    found = []
    for name, post in zip(("the last post", "the post before the last"), reversed(thread.chain), strict=False):
        found += [(name, each) for each in post.attachments]
        if quote := thread.quoted.get(post.quoted_id or ""):
            found += [(f"the post that {name} quotes", each) for each in quote.attachments]
    return found


def picture_urls(thread: Thread) -> list[str]:
    """The addresses of the images and stills to send, in the order in which they are sent."""
    urls = (each.picture_url for _, each in nearby(thread) if each.picture_url)
    return list(dict.fromkeys(urls))[:MAX_IMAGES]


async def with_images_or_without(ask: Callable[[Brief], Awaitable[T]], brief: Brief) -> T:
    """Asks again without the images after a failure at the provider, since each refuses them with its own status.

    A failure that may pass is raised instead, for as long as the mention can wait.
    """
    try:
        return await ask(brief)
    except Failure as failure:
        if not failure.with_images or (brief.can_wait and isinstance(failure, Outage | RateLimited)):
            raise
        log.warning("request with images failed; sending it without them", kind=type(failure).__name__)
    return await ask(replace(brief, thread=replace(brief.thread, images={})))


def read_image(path: Path) -> str:
    """Returns an operator's own image file as a `data:` URL."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise BadFile(f"{path} cannot be read: {error.strerror}.") from None
    if len(content) > MAX_FILE_BYTES:
        raise BadFile(f"{path} is larger than {MAX_FILE_BYTES:,} bytes. Save a smaller copy.")
    if not (image := data_url(content)):
        raise BadFile(f"{path} is not a JPEG, PNG, WebP or GIF image.")
    return image

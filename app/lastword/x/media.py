"""Downloads images from X's media host, for one request to the model. They are never stored."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from posixpath import splitext

import httpx
import structlog

from lastword.core.attachments import data_url
from lastword.runtime.fetching import Down, download

log = structlog.get_logger()

HOST = "pbs.twimg.com"
MAX_BYTES = 2_000_000


@dataclass(frozen=True)
class MediaHost:
    http: httpx.AsyncClient
    base_url: str
    timeout: float

    async def images(self, addresses: Sequence[str]) -> dict[str, str]:
        """Returns a `data:` URL for each address whose image could be fetched."""
        fetched = await asyncio.gather(*map(self._image, addresses))
        return {address: image for address, image in zip(addresses, fetched, strict=True) if image}

    async def _image(self, address: str) -> str | None:
        try:
            async with asyncio.timeout(self.timeout):
                return await self._download(self._small_version(address))
        except (Down, httpx.InvalidURL, UnicodeError, TimeoutError) as error:
            # The address is part of someone's post, so it is kept out of the log.
            log.warning("image not fetched", cause=str(error) if isinstance(error, Down) else type(error).__name__)
            return None

    def _small_version(self, address: str) -> httpx.URL:
        """Only the path and the query are taken from the post, so it cannot choose where the request goes."""
        url = httpx.URL(address)
        if url.host != HOST:
            raise Down("It is not on X's media host.")
        # Posts give `ID.jpg`, but X documents sizes only for `ID?format=jpg`.
        path, extension = splitext(url.raw_path.decode().partition("?")[0])
        params = url.params.set("format", extension[1:]) if extension else url.params
        return httpx.URL(self.base_url + path, params=params.set("name", "small"))

    async def _download(self, url: httpx.URL) -> str:
        same_host = str(url.join("/"))
        body = await download(self.http, str(url), MAX_BYTES, lambda target: target.startswith(same_host))
        if not (image := data_url(body)):
            raise Down("It is not an image.")
        return image

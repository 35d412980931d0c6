"""Where alerts go: a webhook, or a service that Apprise knows. The address is a secret and is never logged."""

from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Protocol

import httpx
import structlog

log = structlog.get_logger()

SEND_SECONDS = 10


class Destination(Protocol):
    async def send(self, title: str, body: str, *, urgent: bool) -> bool:
        """Returns whether the message was accepted."""


@dataclass(frozen=True, slots=True)
class Webhook:
    http: httpx.AsyncClient
    url: str = field(repr=False)

    async def send(self, title: str, body: str, *, urgent: bool) -> bool:
        text = f"{title}\n{body}"
        try:
            # Slack reads `text` and Discord reads `content`.
            response = await self.http.post(self.url, json={"text": text, "content": text}, timeout=SEND_SECONDS)
        except httpx.HTTPError as error:
            log.warning("alert not delivered", kind=type(error).__name__)
            return False
        if not response.is_success:
            log.warning("alert not delivered", status=response.status_code)
        return response.is_success


def destination_at(address: str, http: httpx.AsyncClient) -> Destination:
    if address.lower().startswith(("http:", "https:")):
        return Webhook(http, address)
    # Apprise takes over a second to load, so it is imported only for an address that needs it.
    service: Destination = resolve_name("lastword.operator.alerts.apprise_service:AppriseService")(address)
    return service

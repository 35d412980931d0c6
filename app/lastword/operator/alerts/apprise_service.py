"""Sends alerts through Apprise, to Telegram, ntfy, email and the other services that it knows."""

import logging

import structlog
from apprise import Apprise, AppriseAsset, NotifyFormat, NotifyType

from lastword.config.load import BadSettings
from lastword.operator.alerts.destination import SEND_SECONDS

log = structlog.get_logger()


class AppriseService:
    def __init__(self, address: str) -> None:
        # The warnings of both libraries may quote the address.
        for library in ("apprise", "urllib3"):
            logging.getLogger(library).propagate = False
        asset = AppriseAsset(app_id="Lastword", app_desc="Lastword", image_url_mask="", image_url_logo="")
        service = Apprise.instantiate(address, asset)
        if service is None:
            fault = "names a service that Apprise does not know, or lacks a part that the service needs"
            raise BadSettings([f"ALERT_WEBHOOK_URL {fault}. docs/alerts.md has examples."])
        self._apprise = Apprise(service)

    async def send(self, title: str, body: str, *, urgent: bool) -> bool:
        kind = NotifyType.WARNING if urgent else NotifyType.INFO
        result = await self._apprise.async_notify(
            body, title, notify_type=kind, body_format=NotifyFormat.TEXT, timeout=SEND_SECONDS
        )
        if not result:
            log.warning("alert not delivered", kind=result.status.name)
        return bool(result)

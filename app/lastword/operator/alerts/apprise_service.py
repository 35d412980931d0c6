"""Sends alerts through Apprise, to Telegram, ntfy, email and the other services that it knows."""

import logging

from apprise import Apprise, AppriseAsset, AppriseResultStatus, NotifyFormat, NotifyType
from apprise.plugins.ntfy import NotifyNtfy, NtfyPriority

from lastword.config.load import BadSettings
from lastword.operator.alerts.destination import NotDelivered, Unanswered


class AppriseService:
    def __init__(self, address: str, seconds: float) -> None:
        # The warnings of both libraries may quote the address.
        for library in ("apprise", "urllib3"):
            logging.getLogger(library).propagate = False
        self._address, self._seconds = address, seconds
        self._routine, self._urgent = self._service(urgent=False), self._service(urgent=True)

    def _service(self, *, urgent: bool) -> Apprise:
        asset = AppriseAsset(app_id="Lastword", app_desc="Lastword", image_url_mask="", image_url_logo="")
        service = Apprise.instantiate(self._address, asset)
        if service is None:
            fault = "names a service that Apprise does not know, or lacks a part that the service needs"
            raise BadSettings([f"ALERT_WEBHOOK_URL {fault}. docs/get-alerts.md has examples."])
        # Our deadline must come first, because Apprise reports its own read timeout as if it were a refusal.
        service.socket_read_timeout = self._seconds + 1
        if urgent and isinstance(service, NotifyNtfy) and service.priority != NtfyPriority.MAX:
            service.priority = NtfyPriority.HIGH
        return Apprise(service)

    async def send(self, title: str, body: str, *, urgent: bool) -> None:
        service, kind = (self._urgent, NotifyType.WARNING) if urgent else (self._routine, NotifyType.INFO)
        result = await service.async_notify(
            body, title, notify_type=kind, body_format=NotifyFormat.TEXT, timeout=self._seconds
        )
        if result.status is AppriseResultStatus.TIMEOUT:
            raise Unanswered
        if not result:
            raise NotDelivered("The service refused the alert, or cannot be reached.")

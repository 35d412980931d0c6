"""Answers X's challenge to the webhook (the CRC), and verifies the signatures on its deliveries."""

import base64
import hmac
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

# A CRC answer is computed in the same way as a delivery's signature, with the same key. If any token were
# accepted, anyone could get a forged event signed by sending it as the token. This pattern never matches an event.
_CRC_TOKEN = re.compile(r"[A-Za-z0-9_+/=-]{1,256}")


def sign(secret: str, message: bytes) -> str:
    return "sha256=" + base64.b64encode(hmac.digest(secret.encode(), message, "sha256")).decode()


@dataclass(frozen=True)
class WebhookKeys:
    api_secret: str | None = field(repr=False)
    client_secret: str | None = field(repr=False)

    def answer_crc(self, token: str) -> str:
        secret = self.api_secret or self.client_secret
        if not secret:
            raise ValueError("Answering the CRC needs X_API_SECRET or X_CLIENT_SECRET.")
        if not _CRC_TOKEN.fullmatch(token):
            raise ValueError("crc_token must be 1 to 256 letters, digits or any of _+/=-")
        return sign(secret, token.encode())

    def verify(self, headers: Mapping[str, str], body: bytes) -> bool:
        """Accepts a valid signature in either header. Each header has its own secret."""
        pairs = (
            ("x-twitter-webhooks-signature", self.api_secret),
            ("x-twitter-webhooks-signature-oauth2", self.client_secret),
        )
        return any(
            hmac.compare_digest(headers[header].encode(), sign(secret, body).encode())
            for header, secret in pairs
            if secret and header in headers
        )

"""The CRC answer and the webhook's signatures."""

import base64
import hmac
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

# The CRC answer and a signature are the same construction under the same key. A handler that
# signed anything would hand out the signature of a forged event, so JSON can never be a token.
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
        """Either header will do, each against its own secret."""
        pairs = (
            ("x-twitter-webhooks-signature", self.api_secret),
            ("x-twitter-webhooks-signature-oauth2", self.client_secret),
        )
        return any(
            hmac.compare_digest(headers[header].encode(), sign(secret, body).encode())
            for header, secret in pairs
            if secret and header in headers
        )

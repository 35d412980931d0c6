"""Encrypts what must not be readable in a copy of the database."""

import base64

from cryptography.fernet import Fernet
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF


def cipher_for(purpose: str, secret: str) -> Fernet:
    key = HKDF(SHA256(), 32, salt=None, info=f"lastword {purpose}".encode()).derive(secret.encode())
    return Fernet(base64.urlsafe_b64encode(key))

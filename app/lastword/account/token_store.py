"""The OAuth 2.0 token store: in Postgres, encrypted, and refreshed by one process at a time."""

import asyncio
import hashlib
import json
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import asdict, replace

from cryptography.fernet import InvalidToken
from sqlalchemy import select, update
from sqlalchemy.dialects.postgresql import insert

from lastword.core.failures import HaltCause, Halted
from lastword.store import suspensions
from lastword.store.database import Database, Executor, lock
from lastword.store.encryption import cipher_for
from lastword.store.tables import oauth2_grant, oauth2_seeds
from lastword.x.oauth2 import SCOPE, DeadGrant, Grant, OAuth2, TokenEndpoint

_EARLY = 300
"""Seconds before its expiry at which an access token is replaced."""


class TokenStore:
    def __init__(self, db: Database, endpoint: TokenEndpoint, secret: str, seed: str | None) -> None:
        self._endpoint = endpoint
        self._db = db
        self._seed = seed
        self._cipher = cipher_for("token store", secret)
        self._cached: Grant | None = None
        self._renewals: dict[str | None, asyncio.Task[Grant]] = {}

    async def access_token(self, rejected: str | None = None) -> str:
        if self._cached and _usable(self._cached, rejected):
            return self._cached.access_token
        # Callers share a renewal only if X rejected the same token. Any other renewal could hand that token
        # back, and its second 401 would halt the bot although the sign-in is good.
        self._renewals = {token: task for token, task in self._renewals.items() if not task.done()}
        if rejected not in self._renewals:
            self._renewals[rejected] = asyncio.create_task(self._renew(rejected))
        # The shield keeps a caller's timeout from cancelling a refresh half way and losing its single-use token.
        return (await asyncio.shield(self._renewals[rejected])).access_token

    async def stored(self) -> Grant | None:
        async with self._locked() as tx:
            return await self._read(tx)

    async def replace(self, grant: Grant | None) -> None:
        """Stores the result of signing in, or None after signing out."""
        async with self._locked() as tx:
            await self._claim_seed(tx)
            await self._write(tx, grant)
            if grant:
                await suspensions.lift(tx, SCOPE)
        self._cached = grant

    async def aclose(self) -> None:
        await asyncio.gather(*self._renewals.values(), return_exceptions=True)

    @asynccontextmanager
    async def _locked(self) -> AsyncIterator[Executor]:
        async with self._db.transaction() as tx:
            await lock(tx, "grant", idle_seconds=60)
            yield tx

    async def _renew(self, rejected: str | None) -> Grant:
        async with self._locked() as tx:
            grant = await self._read(tx)
            # Another process may have refreshed it while we waited.
            if grant and not _usable(grant, rejected):
                try:
                    fresh = await self._endpoint.refresh(grant.refresh_token) if grant.refresh_token else None
                    grant = fresh and replace(fresh, refresh_token=fresh.refresh_token or grant.refresh_token)
                except DeadGrant:
                    grant = None
                await self._write(tx, grant)
        self._cached = grant
        if grant is None:
            raise Halted(SCOPE, OAuth2.cause, OAuth2.fix)
        return grant

    async def _read(self, db: Executor) -> Grant | None:
        if await self._claim_seed(db):
            await self._write(db, Grant("", self._seed, 0, ""))
            await suspensions.lift(db, SCOPE)
        sealed = await encrypted_grant(db)
        try:
            return Grant(**json.loads(self._cipher.decrypt(sealed))) if sealed else None
        except InvalidToken:
            fix = (
                "The stored sign-in to X was encrypted under another TOKEN_KEY or X_CLIENT_SECRET (needs_reauth). "
                "Put that value back as TOKEN_KEY, or run `lastword auth login`."
            )
            raise Halted(SCOPE, HaltCause.NEEDS_REAUTH, fix) from None

    async def _write(self, db: Executor, grant: Grant | None) -> None:
        encrypted = self._cipher.encrypt(json.dumps(asdict(grant)).encode()).decode() if grant else None
        await db.execute(update(oauth2_grant).values(encrypted=encrypted))

    async def _claim_seed(self, db: Executor) -> bool:
        """True only the first time that this X_REFRESH_TOKEN is seen, so a restart never presents a spent one."""
        if self._seed is None:
            return False
        new = insert(oauth2_seeds).values(digest=hashlib.sha256(self._seed.encode()).hexdigest())
        return (await db.execute(new.on_conflict_do_nothing().returning(oauth2_seeds.c.digest))).first() is not None


async def encrypted_grant(db: Executor) -> str | None:
    return (await db.execute(select(oauth2_grant.c.encrypted))).scalar()


def _usable(grant: Grant, rejected: str | None) -> bool:
    return grant.access_token != rejected and grant.expires_at - time.time() > _EARLY

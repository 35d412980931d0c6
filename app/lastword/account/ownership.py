"""Keeps each X account in one schema, and each schema to one X account."""

from functools import partial

from sqlalchemy.ext.asyncio import AsyncConnection
from sqlalchemy.schema import DropSchema

from lastword.account.credentials import open_credentials
from lastword.config.settings import Settings
from lastword.core.accounts import SCHEMA_PREFIX
from lastword.core.costs import MemoryMeter
from lastword.core.errors import UserError
from lastword.core.failures import Failure
from lastword.core.posts import User, parse_handle
from lastword.store import account
from lastword.store.database import Database, lock
from lastword.store.every_account import in_every_account, visiting
from lastword.x.reader import Reader


class OtherAccount(UserError):
    pass


async def check_database_owner(settings: Settings, db: Database) -> None:
    """Raises if the database belongs to another account than X_HANDLE. An account that was renamed passes."""
    owner = await account.get(db)
    if owner is None or settings.x_handle in (None, owner.handle):
        return
    problem = (
        f"This database belongs to @{owner.handle}, but X_HANDLE is @{settings.x_handle}. "
        "Give a further account a folder in ACCOUNTS_DIR, or else its own DATABASE_URL or DATA_DIR."
    )
    if db.schema:
        problem = (
            f"The schema {db.schema} belongs to @{owner.handle}, but its folder is named for @{settings.x_handle}. "
            f"Unless the account was renamed on X, run `lastword rename {settings.x_handle} {owner.handle}`."
        )
    try:
        renamed = await _was_renamed(settings, db, owner)
    except Failure as failure:
        if settings.x_user_id != owner.id:
            advice = f"X could not say whether the account was renamed ({failure}) If it was, set X_USER_ID={owner.id}."
            raise OtherAccount(f"{problem} {advice}") from None
        renamed = True
    if not renamed:
        raise OtherAccount(problem)
    await account.save(db, User(owner.id, settings.x_handle))


async def second_schema_fix(tx: AsyncConnection, schema: str | None, bot: User) -> str | None:
    """What the owner must do if another schema has this account. No other can take it up until `tx` ends."""
    for other, owner in (await _lock_owners(tx)).items():
        if other != schema and owner and owner.id == bot.id:
            if schema and other:
                if_one = f"stop Lastword and run `lastword rename {other.removeprefix(SCHEMA_PREFIX)} {bot.handle}`"
            elif schema:
                if_one = "it is the account in X_HANDLE, so take its folder away and restart"
            else:
                if_one = "run it from its folder, and put another account in X_HANDLE"
            return (
                f"@{bot.handle} has the same X id as @{owner.handle}, and one account must not run twice. "
                f"If they are one account, {if_one}. If they are two, give each its own tokens and X_USER_ID."
            )
    return None


async def rename_schema(db: Database, old: str, new: str) -> None:
    """Keeps a further account's data under its new handle. A schema of that name gives way if it was never used."""
    try:
        source, target = (SCHEMA_PREFIX + parse_handle(handle) for handle in (old, new))
    except ValueError as error:
        raise UserError(f"One of the names {error}.") from None
    async with db.transaction() as tx:
        owners = await _lock_owners(tx)
        if not owners.get(source):
            raise UserError(f"No further account is stored as {old}. For the first account, just change X_HANDLE.")
        if owners.get(target):
            raise UserError(f"An account is already stored as {new}, so nothing was changed.")
        await tx.execute(DropSchema(target, cascade=True, if_exists=True))
        await tx.exec_driver_sql(f"ALTER SCHEMA {source} RENAME TO {target}")


async def _lock_owners(tx: AsyncConnection) -> dict[str | None, User | None]:
    async with visiting(tx, None):
        await lock(tx, "owners")
    return await in_every_account(tx, partial(account.get, tx))


async def _was_renamed(settings: Settings, db: Database, owner: User) -> bool:
    # Another account's X_REFRESH_TOKEN must not be taken up, because it would replace the owner's stored sign-in.
    async with open_credentials(settings.model_copy(update={"x_refresh_token": None}), db) as credentials:
        if credentials.user is None:
            return settings.x_user_id == owner.id
        signed_in = await Reader(credentials.user).me(MemoryMeter())
    return signed_in.id == owner.id and (signed_in.handle or "").lower() == settings.x_handle

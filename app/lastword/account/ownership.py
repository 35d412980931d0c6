"""Keeps two accounts out of one database, where each would answer the other's mentions."""

from lastword.account.credentials import open_credentials
from lastword.config.settings import Settings
from lastword.core.costs import MemoryMeter
from lastword.core.errors import UserError
from lastword.core.failures import Failure
from lastword.core.posts import User
from lastword.store import account
from lastword.store.database import Database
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
        "Give each account its own DATABASE_URL, or its own DATA_DIR if the database is embedded."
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


async def _was_renamed(settings: Settings, db: Database, owner: User) -> bool:
    # Another account's X_REFRESH_TOKEN must not be taken up, because it would replace the owner's stored sign-in.
    async with open_credentials(settings.model_copy(update={"x_refresh_token": None}), db) as credentials:
        if credentials.user is None:
            return settings.x_user_id == owner.id
        signed_in = await Reader(credentials.user).me(MemoryMeter())
    return signed_in.id == owner.id and (signed_in.handle or "").lower() == settings.x_handle

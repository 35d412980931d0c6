"""Finds the subscriptions of accounts whose folders have been taken away. X goes on charging for their events."""

from lastword.config.accounts import account_folders
from lastword.config.settings import Settings
from lastword.core.accounts import SCHEMA_PREFIX
from lastword.store import account
from lastword.store.database import Database
from lastword.store.migrate import stored_schemas
from lastword.x.webhooks import Subscription, WebhookApi


async def leftover_subscriptions(first: Settings, db: Database, api: WebhookApi) -> dict[str, list[Subscription]]:
    """By handle. An account that this database has never held is left out, because another deployment may serve it."""
    present = {None, *(SCHEMA_PREFIX + handle for handle in account_folders(first))}
    owners = {schema: await account.get(db.in_schema(schema)) for schema in (None, *await stored_schemas(db))}
    # An account that was renamed has a former schema and a present one.
    served = {owner.id for schema, owner in owners.items() if owner and schema in present}
    former = {owner.id: owner.handle or owner.id for owner in owners.values() if owner and owner.id not in served}
    leftover: dict[str, list[Subscription]] = {}
    for subscription in await api.subscriptions() if former else []:
        if handle := former.get(subscription.user_id or ""):
            leftover.setdefault(handle, []).append(subscription)
    return leftover


def no_folder(handle: str, settings: Settings) -> str:
    """Says where the folder was looked for, since the service may have an ACCOUNTS_DIR that this shell lacks."""
    where = f"in {settings.accounts_dir}" if settings.accounts_dir else "here, as ACCOUNTS_DIR is not set in this shell"
    return f"@{handle} has no folder {where}"

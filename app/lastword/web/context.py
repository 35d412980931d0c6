"""What every route may use."""

from dataclasses import dataclass, field

from starlette.requests import HTTPConnection

from lastword.runtime import Bot
from lastword.settings import Settings
from lastword.store.database import Database


@dataclass(frozen=True)
class Site:
    settings: Settings
    db: Database
    bot: Bot | None
    """None when REPLY_MODE is off."""
    operator_token: str = field(repr=False)


def site_of(request: HTTPConnection) -> Site:
    site: Site = request.app.state.site
    return site

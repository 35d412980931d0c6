"""What every route may use."""

from dataclasses import dataclass, field

from starlette.requests import HTTPConnection

from lastword.account.credentials import Credentials
from lastword.assistant.service import Assistant
from lastword.config.settings import Settings
from lastword.core.errors import Declined
from lastword.operator.actions import REPLIES_OFF
from lastword.operator.status import BotStatus, read_status
from lastword.runtime.bot import Bot
from lastword.scout.service import Scout
from lastword.store.database import Database


@dataclass(frozen=True)
class Demo:
    """Present only under `lastword demo`."""

    sandbox_url: str


@dataclass(frozen=True)
class Site:
    """One account's parts."""

    settings: Settings
    db: Database
    credentials: Credentials
    bot: Bot | None
    """None when REPLY_MODE is off."""
    assistant: Assistant
    scout: Scout
    operator_token: str = field(repr=False)
    demo: Demo | None = None
    further: tuple["Site", ...] = ()
    """The first account's site lists those of the further accounts."""

    @property
    def handle(self) -> str:
        """Only the first account can lack one, when it just runs Scout."""
        return self.settings.x_handle or ""

    @property
    def name(self) -> str:
        return f"@{self.handle}" if self.handle else "the first account"

    async def status(self) -> BotStatus:
        return await read_status(self.db, self.settings.policy)

    @property
    def running_bot(self) -> Bot:
        if self.bot is None:
            raise Declined(*REPLIES_OFF)
        return self.bot


def first_site(request: HTTPConnection) -> Site:
    first: Site = request.app.state.site
    return first


def sites_of(request: HTTPConnection) -> tuple[Site, ...]:
    return first_site(request), *first_site(request).further


def site_of(request: HTTPConnection) -> Site:
    """The account whose path the request is under."""
    first, path = first_site(request), request.scope["path"]
    return next((site for site in first.further if path.startswith(f"{site.settings.console_path}/")), first)


def own_address(request: HTTPConnection) -> str:
    """The public address if there is one, or else the address that this request came to."""
    return site_of(request).settings.base_url or str(request.base_url).rstrip("/")

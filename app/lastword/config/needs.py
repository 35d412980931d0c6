"""Which settings each command needs, and what to tell the owner when one is missing."""

from collections.abc import Iterator
from enum import Enum, auto

from lastword.config.settings import Settings
from lastword.core.states import Mode
from lastword.llm.providers import PROVIDERS

_FROM_X = "is missing. Copy it from your app's Keys and tokens in X's developer console"


class Need(Enum):
    """A group of settings that a command can require. Each command requires only what it uses."""

    DATABASE = auto()
    MODEL = auto()
    REPLYING = auto()
    OAUTH2 = auto()
    BEARER = auto()
    SERVING = auto()
    """The database, and also REPLYING and MODEL unless REPLY_MODE is off."""


def missing_settings(settings: Settings, *needs: Need) -> Iterator[tuple[str, str]]:
    """Yield the name of each required setting that is not set, with advice on how to supply it."""
    wanted = set(needs)
    if Need.SERVING in wanted:
        wanted |= {Need.DATABASE} if settings.reply_mode is Mode.OFF else {Need.DATABASE, Need.REPLYING, Need.MODEL}
        yield from _missing_for_operators(settings)
    if Need.REPLYING in wanted:
        yield from _missing_for_replying(settings)
    if Need.OAUTH2 in wanted:
        yield from _missing_for_oauth2(settings)
    if Need.BEARER in wanted and not settings.x_bearer_token:
        yield "X_BEARER_TOKEN", _FROM_X
    elif {Need.SERVING, Need.REPLYING} <= wanted and settings.x_stream and not settings.x_bearer_token:
        yield "X_BEARER_TOKEN", f"{_FROM_X}. X_STREAM is on, and X opens the stream only with that token"
    if Need.MODEL in wanted:
        yield from _missing_for_model(settings)
    if Need.DATABASE in wanted and settings.require_database_url and not settings.database_url:
        yield "DATABASE_URL", "is required here, as a deploy would erase an embedded database. Attach a Postgres"


def _missing_for_operators(settings: Settings) -> Iterator[tuple[str, str]]:
    if settings.operators.handles and not settings.x_client_id:
        yield "X_CLIENT_ID", f"{_FROM_X}. The handles in OPERATORS need it to sign in"
    for name in ("OIDC_CLIENT_ID", "OIDC_CLIENT_SECRET"):
        if settings.operators.emails and not getattr(settings, name.lower()):
            yield (
                name,
                "is missing. Copy it from your OpenID provider, so that the addresses in OPERATORS can sign in",
            )


def _missing_for_replying(settings: Settings) -> Iterator[tuple[str, str]]:
    if not settings.x_handle:
        yield "X_HANDLE", "is missing. Set it to the bot's handle"
    # If only one of the two access token settings is given, report the other instead of using OAuth 2.0.
    if settings.x_client_id and not (settings.x_access_token or settings.x_access_token_secret):
        yield from _missing_for_oauth2(settings)
        return
    for name in ("X_API_KEY", "X_API_SECRET", "X_ACCESS_TOKEN", "X_ACCESS_TOKEN_SECRET"):
        if not getattr(settings, name.lower()):
            yield name, _FROM_X + (", or use OAuth 2.0 with X_CLIENT_ID" if name == "X_API_KEY" else "")


def _missing_for_oauth2(settings: Settings) -> Iterator[tuple[str, str]]:
    if not settings.x_client_id:
        yield "X_CLIENT_ID", _FROM_X
    if not (settings.x_client_secret or settings.token_key):
        yield "X_CLIENT_SECRET", f"{_FROM_X}. A public client has none: set TOKEN_KEY to a long random string"


def _missing_for_model(settings: Settings) -> Iterator[tuple[str, str]]:
    if not settings.llm_model:
        yield "LLM_MODEL", "is missing. Set it to a model name from your provider's list"
    providers = settings.providers()
    keys = ", ".join(p.key_setting for p in providers or PROVIDERS.values() if p.key_setting)
    if not providers:
        yield "LLM_BASE_URL", f"is missing. Set it with LLM_API_KEY, or set one of {keys}"
    elif len(providers) > 1:
        yield ("LLM_PROVIDER", f"is needed to choose between {keys}. Set it to one of {', '.join(PROVIDERS)}")
    elif keys and not settings.model_key(providers[0]):
        yield "LLM_API_KEY", f"is missing. Set it, or {keys}"

"""The kinds of value that a setting can hold, and how each is read from what a person typed."""

import json
import re
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, BeforeValidator, Field, HttpUrl, ValidationInfo

from lastword.core.help_sites import HelpSite, parse_help_sites
from lastword.core.labels import base_language
from lastword.core.posts import parse_handle


def matching(pattern: str, fault: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise ValueError(fault)
        return value

    return AfterValidator(check)


def _url(value: str) -> str:
    try:
        HttpUrl(value)
    except ValueError:
        raise ValueError("must be a URL that starts with https:// or http://") from None
    return value.rstrip("/")


def _alert_address(value: str) -> str:
    if value.lower().startswith(("http:", "https:")):
        return _url(value)
    if not re.fullmatch(r"\w+://\S+", value):
        raise ValueError("must be one URL with no spaces, such as https://..., ntfy://... or tgram://...")
    return value


def _zone_named(name: str) -> ZoneInfo | None:
    return next((ZoneInfo(key) for key in available_timezones() if key.lower() == name.lower().replace(" ", "_")), None)


def _language(code: str) -> str:
    if base_language(code):
        return code
    raise ValueError("must be a language code, such as en, es or pt-BR")


def _zone(name: str) -> ZoneInfo:
    if zone := _zone_named(name):
        return zone
    raise ValueError("must be a name from the tz database, such as Europe/Madrid or America/New_York")


def _folder(path: Path) -> Path:
    if not path.is_dir():
        raise ValueError("names a folder that is not there. Make the folder, or correct or remove the setting")
    return path


def _facts_folder(path: Path, info: ValidationInfo) -> Path:
    """Among several accounts, a missing folder halts only its own, as one that cannot be read does."""
    return path if "accounts_dir" in (info.context or ()) else _folder(path)


def _json(value: Any) -> Any:
    try:
        return json.loads(value) if isinstance(value, str) else value
    except ValueError:
        raise ValueError('must be a JSON object, such as {"temperature": 0.9}') from None


def _comma_separated(value: str) -> list[str]:
    return [entry for part in re.split(r"[,\n]", value) if (entry := part.strip().strip("\"'"))]


lower_case = BeforeValidator(lambda value: value.lower())

Key = Annotated[str, matching(r"[!-~]+", "holds a space or a character that no key has; paste it again")]
Url = Annotated[str, AfterValidator(_url)]
HomePath = Annotated[Path, AfterValidator(lambda path: path.expanduser())]
Folder = Annotated[HomePath, AfterValidator(_folder)]
FactsFolder = Annotated[HomePath, AfterValidator(_facts_folder)]
PostgresUrl = Annotated[
    str,
    BeforeValidator(lambda value: re.sub(r"^postgresql\+\w+:", "postgresql:", value)),
    matching(r"postgres(ql)?://\S*", "must be a URL that starts with postgres:// or postgresql://"),
]
Dollars = Annotated[Decimal, BeforeValidator(lambda value: str(value).removeprefix("$")), Field(ge=0)]
Hours = Annotated[float, Field(gt=0, le=1_000_000)]
AlertAddress = Annotated[str, AfterValidator(_alert_address)]
Handle = Annotated[str, AfterValidator(parse_handle)]
Language = Annotated[str, AfterValidator(_language)]
JsonObject = Annotated[dict[str, Any], BeforeValidator(_json)]
Names = Annotated[tuple[str, ...], BeforeValidator(_comma_separated)]
HelpSites = Annotated[tuple[HelpSite, ...], BeforeValidator(lambda value: parse_help_sites(_comma_separated(value)))]
Zone = Annotated[ZoneInfo, BeforeValidator(_zone)]
# The system also reads TZ, and allows forms that are not names. One of those must not stop the service.
SystemZone = Annotated[ZoneInfo | None, BeforeValidator(lambda value: _zone_named(value.removeprefix(":")))]

"""Reads the settings, and says everything that is wrong with them at once."""

import io
import os
from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path

from dotenv.parser import parse_stream
from pydantic import ValidationError

from lastword.config.files import BadFile, read_text
from lastword.config.needs import Need, missing_settings
from lastword.config.settings import SETTING_NAMES, Settings, field_names
from lastword.core.errors import UserError

ENV_FILE = Path(".env")
MAX_ENV_BYTES = 100_000


class BadSettings(UserError):
    """The message never echoes a value, since any of them may be a secret."""

    def __init__(
        self, problems: list[str], rest: Settings | None = None, where: str = "the environment or .env"
    ) -> None:
        super().__init__("\n".join([f"Fix these settings, in {where}:", *(f"  - {p}" for p in problems)]))
        self.problems = problems
        self.rest = rest or Settings.model_validate({})
        """The settings that were valid, with defaults in place of the others."""


def read_env_file(path: Path) -> tuple[dict[str, str], list[str]]:
    """Return the file's values by upper-case name, and what is wrong with it. A `$` in a value is not expanded."""
    try:
        text = read_text(path, MAX_ENV_BYTES) if path.is_file() else ""
    except BadFile as error:
        return {}, [str(error)]
    values: dict[str, str] = {}
    problems = []
    for binding in parse_stream(io.StringIO(text)):
        source = binding.original.string
        # The parser counts the blank lines before a setting as part of it.
        line = binding.original.line + source[: len(source) - len(source.lstrip())].count("\n")
        if binding.error or (binding.key and binding.value is None):
            problems.append(f"{path}, line {line}: write it as NAME=value, and close any quote.")
        elif binding.key and binding.value:
            name = binding.key.upper()
            if values.setdefault(name, binding.value) != binding.value:
                problems.append(f"{path}, line {line}: {name} is set twice, to different values. Keep one.")
    return values, problems


def misspelt_names(account_folders: Iterable[Path]) -> Iterator[tuple[Path, str, str]]:
    """Yield the file, the name and the setting that was probably meant. A misspelt REPLY_MODE leaves a bot in auto."""
    for file in (ENV_FILE, *(folder / ENV_FILE for folder in account_folders)):
        for name in set(read_env_file(file)[0]) - {name.upper() for name in field_names(Settings)}:
            if close := get_close_matches(name, SETTING_NAMES, 1, 0.88):
                yield file, name, close[0]


def load_settings(*needs: Need) -> Settings:
    """The environment wins over `.env` in the working folder."""
    from_file, problems = read_env_file(ENV_FILE)
    from_environment = {name: value for name, value in os.environ.items() if name.isupper() and value.strip()}
    return build_settings(from_file | from_environment, *needs, problems=problems)


def build_settings(values: Mapping[str, str], *needs: Need, problems: list[str] | None = None) -> Settings:
    given = {name.lower(): text for name, value in values.items() if (text := unquote(value))}
    faults: dict[str, str] = {}
    while True:
        try:
            settings = Settings.model_validate(given, context=given)
            break
        except ValidationError as error:
            # Try again without the invalid settings, so that the missing ones are reported too.
            for fault in error.errors():
                name = str(fault["loc"][0])
                given.pop(name, None)
                faults[name.upper()] = fault["msg"].removeprefix("Value error, ").removeprefix("Input ")
    faults = dict(missing_settings(settings, *needs)) | faults
    if problems := [*(problems or []), *(f"{name} {fault}." for name, fault in faults.items())]:
        raise BadSettings(problems, settings)
    return settings


def unquote(value: str) -> str:
    """Docker's --env-file keeps the quotes around a value, and word processors turn them into curly ones."""
    value = value.strip()
    return value[1:-1].strip() if len(value) > 1 and value[0] + value[-1] in ('""', "''", "“”", "‘’") else value

"""Finds and imports the plugins. One that cannot be used stops the start, because it may be there to prevent harm."""

import inspect
import sys
import traceback
from collections.abc import Callable, Sequence
from functools import cache, partial
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

import pluggy

from lastword.core.errors import UserError
from lastword.plugins.calling import Plugin, Plugins
from lastword.plugins.hooks import PROJECT, Hooks


def load_plugins(listed: Sequence[str], account: str | None = None) -> Plugins:
    """Loads the installed plugins by name, and then the files and modules in `listed`. They run in that order."""
    sources: list[tuple[str, str, Callable[[], object]]] = [(each.name, each.value, each.load) for each in _installed()]
    for source in listed:
        if source.lower().endswith(".py") or "/" in source:
            path = Path(source).expanduser().resolve()
            sources.append((path.stem, str(path), partial(_import_file, path)))
        else:
            sources.append((source, source, partial(import_module, source)))
    plugins: dict[str, Plugin] = {}
    for name, source, load in sources:
        if source not in plugins:
            plugins[source] = Plugin(name, source, _hooks_of(name, _imported(name, load)))
    return Plugins(list(plugins.values()), account=account)


@cache
def _installed() -> list[EntryPoint]:
    """This reads every installed package's metadata, so it is done once and not for each account."""
    return sorted(entry_points(group=PROJECT), key=lambda entry: entry.name)


def _import_file(path: Path) -> object:
    # The whole path is in the module's name, so that a plugin called json.py does not replace the real json.
    spec = spec_from_file_location("lastword_plugin" + str(path.with_suffix("")).replace(".", "_"), path)
    if not (path.is_file() and spec and spec.loader):
        raise UserError(f"PLUGINS names {path}, but there is no Python file there.")
    module = sys.modules[spec.name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _imported(name: str, load: Callable[[], object]) -> object:
    try:
        return load()
    except UserError:
        raise
    except SyntaxError as error:
        raise _cannot_load(name, f"{error.filename}, line {error.lineno}: {error.msg}") from None
    except (Exception, SystemExit) as error:
        # The first module-level frame is the plugin's own line, wherever the error was raised below it.
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.name == "<module>"]
        place = f"{frames[0].filename}, line {frames[0].lineno}: " if frames else ""
        raise _cannot_load(name, f"{place}{type(error).__name__}: {error}") from None


def _hooks_of(name: str, plugin: object) -> dict[str, list[pluggy.HookImpl]]:
    if inspect.isclass(plugin):
        raise _cannot_load(name, "Its entry point names a class. Name a module or an instance")
    manager = pluggy.PluginManager(PROJECT)
    manager.add_hookspecs(Hooks)
    try:
        manager.register(plugin, name)
        manager.check_pending()
    except pluggy.PluginValidationError as error:
        raise _cannot_load(name, f"{_place_of_hook_in(plugin, str(error))}{' '.join(str(error).split())}") from None
    hooks = {caller.name: caller.get_hookimpls() for caller in manager.get_hookcallers(plugin) or ()}
    if not hooks:
        raise _cannot_load(name, "It has no function marked with @hookimpl")
    if any(each.wrapper or each.hookwrapper for implementations in hooks.values() for each in implementations):
        raise _cannot_load(name, "It has a hook wrapper, and no plugin may change what another decides")
    return hooks


def _place_of_hook_in(plugin: object, complaint: str) -> str:
    """pluggy quotes the name of the hook that it objects to, but does not say where it is."""
    for name, function in inspect.getmembers(plugin, inspect.isroutine):
        if f"'{name}'" in complaint and (code := getattr(inspect.unwrap(function), "__code__", None)):
            return f"{code.co_filename}, line {code.co_firstlineno}: "
    return ""


def _cannot_load(name: str, cause: str) -> UserError:
    return UserError(f"The plugin {name} cannot be loaded. {cause}.")

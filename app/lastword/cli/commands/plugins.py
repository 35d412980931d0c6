"""`lastword plugins`."""

from lastword.cli.arguments import AsJson
from lastword.cli.runner import command
from lastword.cli.terminal import out, print_json, say
from lastword.config.load import load_settings
from lastword.plugins.loading import load_plugins


@command
async def plugins(as_json: AsJson = False) -> None:
    """Load the plugins, and list each with its hooks."""
    loaded = load_plugins(load_settings().plugins).loaded
    if as_json:
        print_json([{"name": each.name, "source": each.source, "hooks": list(each.hooks)} for each in loaded])
    elif not loaded:
        out.print("No plugins are installed, and PLUGINS names none.")
    else:
        for each in loaded:
            say(each.name, ", ".join(each.hooks), note=each.source)

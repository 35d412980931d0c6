"""A command is a function with `@command`, in a module that is named here. Its docstring is its help."""

PANELS = {
    "Try": ("demo", "sandbox"),
    "Voice": ("try_", "eval_", "rehearse", "facts", "case", "voice", "learn"),
    "Go live": ("init", "doctor", "auth", "webhook"),
    "Run": ("serve", "maintenance", "plugins"),
    "Operate": ("mentions", "redraft", "authors", "compose", "notice", "status", "report"),
    "Companions": ("assistant", "mcp", "scout"),
}
"""The modules, by their panel in `lastword --help`."""

GROUPS = ("voice", "auth", "webhook")
"""The commands of these modules come after the module's name, as in `lastword auth login`."""

RUN_UNTIL_STOPPED = ("demo", "sandbox", "serve", "worker")
"""These must call `stop_signal`. Until they do, a signal to stop is kept for them."""

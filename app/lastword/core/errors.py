"""The root of every error that is the operator's to fix."""


class UserError(Exception):
    """Its message names the cause and the fix. A command prints it and exits, with no traceback."""

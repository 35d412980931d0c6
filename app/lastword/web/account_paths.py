"""Each further account has the first account's routes under /a/<handle>.

Routes, templates and scripts write every address as if there were one account. `keep_links_under` moves a whole page's
links as it is sent, and static/account.js does the same for what scripts fetch and link to.
"""

import re

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from lastword.core.errors import NotFound
from lastword.web.context import Site

_PREFIX = re.compile(r"^/a/(?P<handle>[^/]*)/?")
# Other people's text cannot match, because its quotation marks are escaped.
_LINK = re.compile(r"""(\s(?:href|action|formaction)=")(?=/(?!/|a/|static/|sign-out"))""")


def keep_links_under(console_path: str, html: str) -> str:
    """Only a link that names an account, the static files and signing out are left as they are."""
    return _LINK.sub(rf"\1{console_path}", html) if console_path else html


def path_in_account(scope: Scope) -> str:
    return _PREFIX.sub("/", scope["path"])


class NormalizeAccountPaths:
    """Gives each account one path, however its handle was typed. The first account's has no prefix."""

    def __init__(self, app: ASGIApp, first: Site) -> None:
        self._app = app
        self._paths = {site.handle: site.settings.console_path for site in (first, *first.further)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        prefix = _PREFIX.match(scope.get("path", ""))
        if prefix and (handle := prefix["handle"].removeprefix("@").lower()) in self._paths:
            scope = {**scope, "path": self._paths[handle] + path_in_account(scope)}
        await self._app(scope, receive, send)


async def _unknown_account(request: Request) -> Response:
    handle = request.path_params["rest"].partition("/")[0]
    raise NotFound("account", handle, "Each further account has a folder in ACCOUNTS_DIR, which is read at start.")


UNKNOWN_ACCOUNT = Route("/a/{rest:path}", _unknown_account, methods=["GET", "POST"])
"""It must come after the routes of the accounts that exist."""

"""Puts the routes together."""

from collections.abc import Sequence

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.routing import BaseRoute

from lastword.web import api, health, problems
from lastword.web.context import Site
from lastword.web.gatekeeper import Gatekeeper
from lastword.web.webhook import webhook_route
from lastword.x.signatures import WebhookKeys


def create_app(site: Site, extra_routes: Sequence[BaseRoute] = ()) -> Starlette:
    keys = WebhookKeys(site.settings.x_api_secret, site.settings.x_client_secret)
    webhook = [webhook_route(site.bot.doorway, keys)] if site.bot else []
    app = Starlette(
        routes=[*webhook, *health.ROUTES, *api.ROUTES, *extra_routes],
        middleware=[Middleware(Gatekeeper, token=site.operator_token)],
        exception_handlers=problems.HANDLERS,
    )
    app.state.site = site
    return app

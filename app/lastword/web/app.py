"""Puts the routes together."""

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.routing import BaseRoute, Mount
from starlette.staticfiles import StaticFiles

from lastword.web import api, console, faces, health, problems, scout, signing_in
from lastword.web.context import Site
from lastword.web.gatekeeper import Gatekeeper
from lastword.web.guesses import Guesses
from lastword.web.webhook import webhook_route


def create_app(site: Site) -> Starlette:
    routes: list[BaseRoute] = [
        *health.ROUTES,
        *api.ROUTES,
        *console.ROUTES,
        *scout.ROUTES,
        *signing_in.ROUTES,
        *faces.routes(site),
    ]
    routes.append(Mount("/static", StaticFiles(packages=[("lastword.web", "static")])))
    open_paths = {"/healthz", signing_in.PATH, faces.CARD}
    if site.bot:
        routes.insert(0, webhook_route(site.bot.doorway, site.settings.webhook_keys))
    if site.demo:
        routes.append(signing_in.DEMO_ROUTE)
        open_paths.add(signing_in.DEMO_ROUTE.path)
    app = Starlette(
        routes=routes, middleware=[Middleware(Gatekeeper, open_paths=open_paths)], exception_handlers=problems.HANDLERS
    )
    app.state.site = site
    app.state.guesses = Guesses()
    return app

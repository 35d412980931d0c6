"""Puts the routes together."""

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.routing import BaseRoute, Mount
from starlette.staticfiles import StaticFiles

from lastword.intake.routing import Router
from lastword.replies.queue.jobs import JobQueue
from lastword.web import (
    api,
    assistant,
    console,
    controls,
    facts,
    healthz,
    knowledge,
    lessons,
    metrics,
    notices,
    own_posts,
    problems,
    rehearsal,
    results,
    scout,
    stale_drafts,
    voice,
)
from lastword.web.account_paths import UNKNOWN_ACCOUNT, NormalizeAccountPaths
from lastword.web.auth import oauth, sign_in
from lastword.web.auth.middleware import RequireAuth
from lastword.web.auth.providers import providers_for
from lastword.web.body_limits import LimitUploads
from lastword.web.context import Site
from lastword.web.login_throttle import LoginThrottle
from lastword.web.webhook import webhook_route


def account_routes(site: Site) -> list[BaseRoute]:
    return [
        *api.ROUTES,
        *console.ROUTES,
        *facts.ROUTES,
        *knowledge.ROUTES,
        *lessons.ROUTES,
        *notices.ROUTES,
        *controls.ROUTES,
        *own_posts.ROUTES,
        *rehearsal.ROUTES,
        *results.ROUTES,
        *scout.ROUTES,
        *stale_drafts.ROUTES,
        *voice.ROUTES,
        *assistant.routes(site),
    ]


def create_app(site: Site, jobs: JobQueue, router: Router, upload_seconds: float) -> Starlette:
    providers = providers_for(site.settings, site.db)
    sign_in_routes = [*sign_in.ROUTES, *oauth.routes(providers)]
    routes: list[BaseRoute] = [
        *metrics.ROUTES,
        healthz.healthz_route(site.db, jobs, router),
        *account_routes(site),
        *sign_in_routes,
        *(Mount(each.settings.console_path, routes=account_routes(each)) for each in site.further),
        UNKNOWN_ACCOUNT,
    ]
    routes.append(Mount("/static", StaticFiles(packages=[("lastword.web", "static")])))
    open_paths = {"/healthz", assistant.CARD, *(route.path for route in sign_in_routes)}
    if router.batchers:
        routes.insert(0, webhook_route(router, site.settings.webhook_keys))
    if site.demo:
        routes.append(sign_in.DEMO_ROUTE)
        open_paths.add(sign_in.DEMO_ROUTE.path)
    app = Starlette(
        routes=routes,
        middleware=[
            Middleware(NormalizeAccountPaths, first=site),
            Middleware(LimitUploads, seconds=upload_seconds, exempt=facts.UPLOAD_PATH),
            Middleware(RequireAuth, open_paths=open_paths),
        ],
        exception_handlers=problems.HANDLERS,
    )
    app.state.site = site
    app.state.providers = providers
    app.state.throttle = LoginThrottle()
    return app

"""Puts the routes together."""

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from lastword.intake.routing import Router
from lastword.replies.queue.jobs import JobQueue
from lastword.web import (
    api,
    assistant,
    console,
    controls,
    knowledge,
    lessons,
    monitoring,
    notices,
    own_posts,
    problems,
    rehearsal,
    results,
    scout,
    voice,
)
from lastword.web.account_paths import UNKNOWN_ACCOUNT, NormalizeAccountPaths
from lastword.web.auth import oauth, sign_in
from lastword.web.auth.middleware import RequireAuth
from lastword.web.auth.providers import providers_for
from lastword.web.auth.throttle import LoginThrottle
from lastword.web.body_limits import LimitUploads
from lastword.web.context import Site
from lastword.web.webhook import webhook_route


def account_routes(site: Site) -> list[BaseRoute]:
    subjects = (
        api,
        assistant,
        console,
        controls,
        knowledge,
        lessons,
        notices,
        own_posts,
        rehearsal,
        results,
        scout,
        voice,
    )
    return [
        *(route for subject in subjects for route in subject.routes),
        *assistant.protocol_routes(site),
    ]


def create_app(site: Site, jobs: JobQueue, router: Router, upload_seconds: float) -> Starlette:
    providers = providers_for(site.settings, site.db)
    open_routes = [monitoring.healthz_route(site.db, jobs, router), *sign_in.routes, *oauth.routes(providers)]
    if site.demo:
        open_routes.append(Route("/enter", sign_in.enter_demo))
    open_paths = {assistant.CARD, *(route.path for route in open_routes)}
    routes: list[BaseRoute] = [
        *([webhook_route(router, site.settings.webhook_keys)] if router.batchers else []),
        *open_routes,
        Route("/metrics", monitoring.metrics),
        *account_routes(site),
        *(Mount(each.settings.console_path, routes=account_routes(each)) for each in site.further),
        UNKNOWN_ACCOUNT,
        Mount("/static", StaticFiles(packages=[("lastword.web", "static")])),
    ]
    app = Starlette(
        routes=routes,
        middleware=[
            Middleware(NormalizeAccountPaths, first=site),
            Middleware(LimitUploads, seconds=upload_seconds, exempt=knowledge.UPLOAD_PATH),
            Middleware(RequireAuth, open_paths=open_paths),
        ],
        exception_handlers=problems.HANDLERS,
    )
    app.state.site = site
    app.state.providers = providers
    app.state.throttle = LoginThrottle()
    return app

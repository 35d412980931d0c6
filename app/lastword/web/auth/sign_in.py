"""The sign-in page, signing in with the operator's token, and signing out."""

from urllib.parse import parse_qsl, urlencode

from starlette.requests import Request
from starlette.responses import Response

from lastword.web.auth import sessions
from lastword.web.auth.throttle import LoginThrottle
from lastword.web.context import first_site
from lastword.web.rendering import render
from lastword.web.routes import Routes

PATH = "/sign-in"
routes = Routes()


async def token_is_right(request: Request, given: str, other_token: str | None = None) -> bool:
    site = first_site(request)
    throttle: LoginThrottle = request.app.state.throttle
    # Fly's proxy sets this header itself. Anywhere else a client could forge it.
    on_fly = site.settings.fly_app_name and request.headers.get("fly-client-ip")
    client = on_fly or (request.client.host if request.client else "")
    return await throttle.check(client, given.strip(), [site.operator_token, other_token or site.operator_token])


def page(request: Request, destination: str, status: int = 200, **problems: str) -> Response:
    # A provider returns to the public address, so the attempt's cookie has to be set there.
    base_url = first_site(request).settings.base_url or ""
    links = [
        (provider.label, f"{base_url}{PATH}/{name}?{urlencode({'next': destination})}")
        for name, provider in request.app.state.providers.items()
    ]
    return render(request, "sign_in.html", status, next=destination, providers=links, **problems)


@routes.get(PATH)
async def show_page(request: Request) -> Response:
    return page(request, request.query_params.get("next", "/"))


@routes.post(PATH, max_bytes=4096)
async def sign_in(request: Request) -> Response:
    form = dict(parse_qsl((await request.body()).decode(errors="replace")))
    return await _with_token(request, form.get("token", ""), form.get("next", "/"))


async def enter_demo(request: Request) -> Response:
    return await _with_token(request, request.query_params.get("token", ""), "/")


async def _with_token(request: Request, token: str, destination: str) -> Response:
    if not await token_is_right(request, token):
        return page(request, destination, 401, token_problem="That is not the token.")
    return await sessions.start(request, None, destination)


@routes.post("/sign-out")
async def sign_out(request: Request) -> Response:
    return await sessions.end(request, PATH)

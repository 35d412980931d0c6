"""The console's templates. Everything in them is escaped."""

from datetime import UTC, datetime, timedelta
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.requests import Request
from starlette.responses import HTMLResponse

from lastword.core import formatting
from lastword.core.posts import post_url
from lastword.web.context import site_of


def _utc(moment: datetime, form: str = "%d %b %Y, %H:%M UTC") -> str:
    return moment.astimezone(UTC).strftime(form)


def _age_or_date(moment: datetime) -> str:
    """An age in days does not tell which date to filter by, and a phone shows no tooltip."""
    now = datetime.now(UTC)
    return formatting.ago(moment, now) if now - moment < timedelta(days=1) else _utc(moment)


_templates = Environment(
    loader=PackageLoader("lastword.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {
    "ago": lambda then: formatting.ago(then, datetime.now(UTC)),
    "age_or_date": _age_or_date,
    "utc": _utc,
    "span": formatting.span,
    "dollars": formatting.dollars,
    "label": lambda code: code.replace("_", " ").capitalize(),
}
_templates.globals["post_url"] = post_url


def render(request: Request, template: str, status: int = 200, /, **context: Any) -> HTMLResponse:
    site = site_of(request)
    shared = {"path": request.scope["path"], "demo": site.demo, "handle": site.settings.x_handle}
    return HTMLResponse(_templates.get_template(template).render(shared | context), status)

"""The console's templates. Everything in them is escaped."""

from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.requests import Request
from starlette.responses import HTMLResponse

from lastword.core import formatting
from lastword.core.advice import advice_for
from lastword.core.posts import post_url
from lastword.web.account_paths import keep_links_under, path_in_account
from lastword.web.context import site_of, sites_of


def _utc(moment: datetime, form: str = "%d %b %Y, %H:%M UTC") -> str:
    return moment.astimezone(UTC).strftime(form)


def _age_or_date(moment: datetime) -> str:
    """After a day the date is shown, because the filters take dates and a phone shows no tooltip."""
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
    site, sites = site_of(request), sites_of(request)
    # An account is named only if there are several, and only to someone who has signed in.
    account = site.name if sites[1:] and hasattr(request.state, "operator") else None
    shared = {
        "path": path_in_account(request.scope),
        "demo": site.demo,
        "handle": site.settings.x_handle,
        "sites": sites,
        "account": account,
        "account_path": site.settings.console_path,
        "advice": partial(advice_for, site.settings.further_account),
        "as_account": f" as {account}" if account else "",
    }
    html = _templates.get_template(template).render(shared | context)
    return HTMLResponse(keep_links_under(site.settings.console_path, html), status)

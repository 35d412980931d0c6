"""What both pretend sign-in providers share: the page that asks who you are, and codes that work once."""

import secrets
from html import escape
from urllib.parse import urlencode

from authlib.oauth2.rfc7636 import create_s256_code_challenge
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from lastword.sandbox.faults import Fault, Refusal


class Codes:
    def __init__(self) -> None:
        self._asked: dict[str, dict[str, str]] = {}

    def authorize(self, request: Request, client_id: str, question: str | None) -> Response:
        """Asks the `question`, if there is one, and then sends the browser back. The answer is kept as `account`."""
        query = dict(request.query_params)
        if (query.get("client_id"), query.get("code_challenge_method")) != (client_id, "S256"):
            raise Refusal(Fault(400, {"error": "invalid_request"}))
        if "cancel" in query:
            answer = {"error": "access_denied"}
        elif question and "account" not in query:
            return _page(query, question)
        else:
            answer = {"code": secrets.token_hex(8)}
            self._asked[answer["code"]] = query
        return RedirectResponse(f"{query['redirect_uri']}?{urlencode({'state': query['state'], **answer})}", 302)

    def redeem(self, form: dict[str, str]) -> dict[str, str] | None:
        """Returns the query for which the code was issued, or None if the code, verifier or address is wrong."""
        asked = self._asked.pop(form.get("code", ""), None)
        proof = create_s256_code_challenge(form.get("code_verifier", "")), form.get("redirect_uri")
        return asked if asked and (asked.get("code_challenge"), asked["redirect_uri"]) == proof else None


def _page(query: dict[str, str], question: str) -> Response:
    carried = "".join(f'<input type="hidden" name="{escape(k)}" value="{escape(v)}">' for k, v in query.items())
    return HTMLResponse(
        '<!doctype html><html lang="en"><meta name="viewport" content="width=device-width"><title>Sandbox</title>'
        f'<form>{carried}<label>{question} <input name="account" required autofocus></label> '
        '<button>Authorize</button> <button name="cancel" value="yes" formnovalidate>Cancel</button></form>'
    )

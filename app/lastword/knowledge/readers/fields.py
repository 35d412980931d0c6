"""What front matter, or a spreadsheet's columns, say about an article."""

from collections.abc import Mapping
from datetime import date, datetime, time, timedelta
from urllib.parse import urlsplit

from lastword.knowledge.readers.sections import Unreadable

_YES, _NO = {"true", "yes", "y", "1", "on", "x"}, {"false", "no", "n", "0", "off"}
_NOT_PUBLIC = {"draft", "unpublished", "archived", "private", "internal", "hidden", "deleted", "trash", "in review"}
_NOT_PUBLIC |= {"agents", "agents only", "staff", "staff only"}
_UNPUBLISHED_MARKS = {
    **dict.fromkeys(("draft", "is_draft", "private", "internal", "archived", "unpublished", "hidden"), _YES),
    **dict.fromkeys(("published", "is_published", "publish", "public"), _NO),
    **dict.fromkeys(
        ("status", "state", "visibility", "folder_visibility", "publish_status", "article_status"), _NOT_PUBLIC
    ),
}
_EXPIRY_FIELDS = ("expires", "expirydate", "expiry_date")
URL_FIELDS = ("html_url", "public_url", "article_url", "canonical_url", "permalink", "url", "link")
"""The first one that is present wins. `url` comes late, because in Zendesk's export it is an address in its API."""


def field_name(written: object) -> str:
    return "_".join(str(written).lower().replace("-", " ").split())


def unpublished_mark(fields: Mapping[str, object]) -> str | None:
    for name, marks in _UNPUBLISHED_MARKS.items():
        if (value := str(fields.get(name)).strip().lower()) in marks:
            return f"{name}: {value}"
    if "folder_id" in fields and fields.get("status") == "1":
        return "status: 1"  # This is how Freshdesk marks a draft.
    # Zendesk shows an article that has a segment only to those in it, such as staff.
    return "user_segment_id" if fields.get("user_segment_id") not in (None, "", "null") else None


def public_url(fields: Mapping[str, object]) -> str | None:
    """A path such as /help/repairs works only inside the site, so it does not count."""
    for name in URL_FIELDS:
        url = str(fields.get(name)).strip()
        if url.lower().startswith(("https://", "http://")) and len(url.split()) == 1 and urlsplit(url).hostname:
            return url
    return None


def last_day(fields: Mapping[str, object]) -> date | None:
    written = next((str(fields[name]) for name in _EXPIRY_FIELDS if fields.get(name)), None)
    try:
        return datetime.fromisoformat(written).date() if written else None
    except ValueError:
        raise Unreadable(f"It gives {str(written)[:40]!r} as a last day. Write a date as 2026-12-31.") from None


def first_day(fields: Mapping[str, object]) -> date | None:
    """The first whole day from `publishDate` on. Many sites only display that field, so one in words is ignored."""
    try:
        moment = datetime.fromisoformat(str(fields.get("publishdate") or fields.get("publish_date")))
    except ValueError:
        return None
    return moment.date() if moment.time() == time.min else moment.date() + timedelta(days=1)

"""Reads a webhook body in either format, or a line of the stream."""

import json
from collections.abc import Callable, Iterable
from functools import partial

from pydantic import ValidationError

from lastword.core.events import Delivery, Event, Revocation
from lastword.x import activity, legacy


class BadDelivery(ValueError):
    pass


def read_delivery(raw: bytes) -> Delivery:
    try:
        body = json.loads(raw)
    except RecursionError:
        raise BadDelivery("The body is nested too deeply.") from None
    except ValueError:
        raise BadDelivery("The body is not JSON.") from None
    if not isinstance(body, dict):
        raise BadDelivery("The body is not a JSON object.")

    readers: Iterable[Callable[[], Event | None]]
    if isinstance(data := body.get("data"), dict):
        account = data["filter"].get("user_id") if isinstance(data.get("filter"), dict) else None
        account_id = str(account) if account else None
        readers = [partial(activity.read, data, account_id)]
    else:
        account_id = str(body["for_user_id"]) if body.get("for_user_id") else None
        readers = legacy.readers(body)

    events, malformed = [], []
    for read in readers:
        try:
            if event := read():
                events.append(event)
        except ValidationError as error:
            fields = (".".join(map(str, fault["loc"])) or "the event" for fault in error.errors()[:5])
            malformed.append(", ".join(fields))
    # A revocation names its account only in its payload.
    account_id = next((event.user_id for event in events if isinstance(event, Revocation)), account_id)
    return Delivery(account_id, tuple(events), tuple(malformed))

"""What the models at the edges share: one sentence for pydantic's findings, and a validator for optional values."""

import re

from pydantic import ValidationError, ValidatorFunctionWrapHandler, WrapValidator
from pydantic_core import ErrorDetails


class Sentence(ValueError):
    """A validator's whole sentence, which is shown without the field's name before it."""


def _none_if_invalid(value: object, validate: ValidatorFunctionWrapHandler) -> object:
    try:
        return validate(value)
    except ValidationError:
        return None


NoneIfInvalid = WrapValidator(_none_if_invalid)
"""Drops a malformed value, so that the object that it came in is still read."""


def describe(error: ValidationError) -> str:
    """Names the fields, and never echoes a value."""
    return "; ".join(map(_finding, error.errors()[:5])) + "."


def _finding(fault: ErrorDetails) -> str:
    context, said = fault.get("ctx", {}), fault["msg"].removeprefix("Value error, ")
    if isinstance(context.get("error"), Sentence):
        return said.removesuffix(".")
    if fault["type"] == "string_too_short" and context["min_length"] == 1:
        said = "must not be blank"
    elif fault["type"] == "extra_forbidden":
        said = "no such field"
    return f"{'.'.join(map(str, fault['loc'])) or 'body'}: {re.sub('^(?:String|Input|List) should', 'must', said)}"

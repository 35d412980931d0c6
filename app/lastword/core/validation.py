"""pydantic's findings as one sentence that names the fields and never echoes a value."""

from pydantic import ValidationError


def describe(error: ValidationError) -> str:
    faults = (f"{'.'.join(map(str, fault['loc'])) or 'body'}: {fault['msg']}" for fault in error.errors()[:5])
    return (
        "; ".join(faults).replace("Value error, ", "").replace("Extra inputs are not permitted", "no such field") + "."
    )

"""Checks that a model can see an image. Some servers accept one and silently drop it."""

import re

from lastword.core.costs import MemoryMeter
from lastword.core.errors import UserError
from lastword.llm.client import Model
from lastword.llm.structured import without_reasoning
from lastword.setup.checks import Check
from lastword.writing.attachments import user_message

_GREEN_SQUARE = (
    "data:image/png;base64,"
    "iVBORw0KGgoAAAANSUhEUgAAAEAAAABACAIAAAAlC+aJAAAATklEQVR42u3PQQ0AAAgEoNP+IYxqA/9u0IDK5LVOBAQEBAQEBAQE"
    "BAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBARuC2l2ASAjxzfAAAAAAElFTkSuQmCC"
)
_QUESTION = user_message("What colour is this image? Answer with one English word.", {"square": _GREEN_SQUARE})


async def examine_vision(model: Model) -> Check:
    setting = model.config.model_setting
    advice = f"Set {setting} to a model that reads images, or set LLM_VISION=off."
    try:
        said = await model.chat(MemoryMeter(), [_QUESTION])
    except UserError as error:
        return Check("vision", "fail", f"A request with an image failed. {error} {advice}")
    if not re.search(r"\b(green|lime)\b", without_reasoning(said.content or ""), re.IGNORECASE):
        return Check("vision", "warn", f"The model accepted a green image, but did not name its colour. {advice}")
    return Check("vision", "ok", f"The model in {setting} named the colour of a test image.")

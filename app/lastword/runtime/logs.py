"""Sets up logging, as JSON unless stderr is a terminal. No line holds a secret or another person's text."""

import io
import logging
import sys
import traceback
from pathlib import Path
from typing import TextIO, cast

import structlog
from structlog.typing import EventDict, Processor


class _CurrentStderr(io.TextIOBase):
    """Looks up `sys.stderr` for each write, since a program that calls a command may replace and close it."""

    def write(self, text: str) -> int:
        return sys.stderr.write(text)

    def flush(self) -> None:
        sys.stderr.flush()


_STDERR = cast(TextIO, _CurrentStderr())


def _stack_without_message(_logger: object, _method: str, event: EventDict) -> EventDict:
    """An exception's message may quote a post, a query or a URL with a key, so only its type and stack are kept."""
    info = event.pop("exc_info", None)
    error = sys.exception() if info is True else info[1] if isinstance(info, tuple) else info
    if isinstance(error, BaseException):
        frames = traceback.extract_tb(error.__traceback__)[-12:]
        event["error"] = type(error).__name__
        event["stack"] = [f"{Path(frame.filename).name}:{frame.lineno} {frame.name}" for frame in frames]
    return event


def _first_line(_logger: object, _method: str, event: EventDict) -> EventDict:
    """Keeps only the first line of a library's message. The others may quote an exception, as asyncio's do."""
    return {**event, "event": str(event["event"]).partition("\n")[0]}


def configure_logging(level: str = "info") -> None:
    shared: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        _stack_without_message,
    ]
    render: Processor = structlog.processors.JSONRenderer()
    if sys.stderr.isatty():
        render = structlog.dev.ConsoleRenderer()
    structlog.configure(
        processors=[*shared, render],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(_STDERR),
    )
    # Libraries stay at warnings whatever the level: below that they log URLs and bodies.
    formatter = structlog.stdlib.ProcessorFormatter
    handler = logging.StreamHandler(_STDERR)
    handler.setFormatter(
        formatter(foreign_pre_chain=[*shared, _first_line], processors=[formatter.remove_processors_meta, render])
    )
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)

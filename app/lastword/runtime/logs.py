"""Logs: JSON unless a person is watching. No line holds a secret or another person's text."""

import logging
import sys
import traceback
from pathlib import Path

import structlog
from structlog.typing import EventDict, Processor


def _stack_without_message(_logger: object, _method: str, event: EventDict) -> EventDict:
    """An exception's message may quote a post, a query or a URL with a key in it. Its type and stack cannot."""
    info = event.pop("exc_info", None)
    error = sys.exception() if info is True else info[1] if isinstance(info, tuple) else info
    if isinstance(error, BaseException):
        frames = traceback.extract_tb(error.__traceback__)[-12:]
        event["error"] = type(error).__name__
        event["stack"] = [f"{Path(frame.filename).name}:{frame.lineno} {frame.name}" for frame in frames]
    return event


def _first_line(_logger: object, _method: str, event: EventDict) -> EventDict:
    """Below its first line, a library's message may quote an exception, as asyncio's do."""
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
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
    )
    # Libraries stay at warnings whatever the level: below that they log URLs and bodies.
    formatter = structlog.stdlib.ProcessorFormatter
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(
        formatter(foreign_pre_chain=[*shared, _first_line], processors=[formatter.remove_processors_meta, render])
    )
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)

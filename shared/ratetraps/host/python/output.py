"""Sends what the file prints and logs to the timeline. Standard error counts as a warning."""

import io
import logging
import sys

from ratetraps.host.python.channel import channel

_MOST_EVENTS = 200  # in one report; a loop that prints must not fill the memory


class Lines(io.TextIOBase):
    def __init__(self, kind: str) -> None:
        self._kind = kind

    def write(self, text: str) -> int:
        if text.strip():
            say(self._kind, text)
        return len(text)


def say(kind: str, text: str) -> None:
    if len(channel.events) < _MOST_EVENTS:
        channel.events.append([kind, text.strip()[:300]])


def install() -> None:
    sys.stdout = sys.__stdout__ = Lines("print")  # type: ignore[misc, assignment]
    sys.stderr = sys.__stderr__ = Lines("warn")  # type: ignore[misc, assignment]
    # Handlers never run, so a rehearsed outage reaches nobody's log file or pager.
    logging.Logger.callHandlers = _log  # type: ignore[method-assign, assignment]
    logging.FileHandler._open = lambda self: io.StringIO()  # type: ignore[method-assign, assignment, return-value]


def forget() -> None:
    """Loggers outlive a run of the file, and a filter may remember what it has let through."""
    for logger in [logging.root, *logging.root.manager.loggerDict.values()]:
        if isinstance(logger, logging.Logger):
            logger.filters.clear()


def _log(logger: logging.Logger, record: logging.LogRecord) -> None:
    try:
        text = record.getMessage()
    except (TypeError, ValueError):  # as in logging itself, a bad format is no reason to raise
        text = str(record.msg)
    say("warn" if record.levelno >= logging.WARNING and not _muted(logger) else "print", text)


def _muted(logger: logging.Logger | None) -> bool:
    """Cut off from the application's handlers, with only a NullHandler of its own."""
    handlers: list[logging.Handler] = []
    while logger:
        handlers += logger.handlers
        if not logger.propagate:
            return bool(handlers) and all(isinstance(h, logging.NullHandler) for h in handlers)
        logger = logger.parent
    return False

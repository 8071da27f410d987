"""Sends what the file prints and logs to the lab. Standard error counts as a warning."""

import io
import logging
import os
import sys
import traceback
from typing import Any

from ratetraps.host.python import threads
from ratetraps.host.python.channel import channel
from ratetraps.protocol import MAX_TEXT, Level

_MAX_MESSAGES = 500  # in one report; a loop that prints must not fill the memory
_USUAL_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime"}
_real_write = os.write
_last_exception: dict[int, BaseException] = {}  # that was logged as an error, by its call


class Stream(io.RawIOBase):
    """What is under `sys.stdout` or `sys.stderr`."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def fileno(self) -> int:
        return self._descriptor

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        return _write(self._descriptor, data)


def install() -> None:
    stdout, stderr = (
        io.TextIOWrapper(Stream(descriptor), "utf-8", "backslashreplace", line_buffering=True)  # type: ignore[type-var]
        for descriptor in (1, 2)
    )
    sys.stdout = sys.__stdout__ = stdout  # type: ignore[misc, assignment]
    sys.stderr = sys.__stderr__ = stderr  # type: ignore[misc, assignment]
    os.write = _write
    # Handlers never run, so a simulated outage reaches nobody's log file or pager.
    logging.Logger.callHandlers = _log  # type: ignore[method-assign, assignment]
    logging.FileHandler._open = lambda self: io.StringIO()  # type: ignore[method-assign, assignment, return-value]


def flush() -> None:
    """Send text that did not end in a newline."""
    for stream in (sys.__stdout__, sys.__stderr__):
        if stream and not stream.closed:
            stream.flush()


def logged_exception() -> BaseException | None:
    """The last one that the current call has logged as an error."""
    return _last_exception.pop(threads.call_id(), None)


def reset_loggers() -> None:
    """Loggers outlive a run of the file, and a filter may remember what it has let through.

    An app sets up its own logging. A single file logs at INFO, as it would in most apps.
    """
    if not channel.is_app:
        logging.basicConfig(level=logging.INFO, handlers=[], force=True)
    for logger in [logging.root, *logging.root.manager.loggerDict.values()]:
        if isinstance(logger, logging.Logger):
            logger.filters.clear()


def _send(text: str, level: Level, *, muted: bool = False) -> None:
    if (text := text.strip()[:MAX_TEXT]) and len(channel.outbox) < _MAX_MESSAGES:
        channel.outbox.append(
            {
                "type": "output",
                "call": threads.call_id(),
                "text": text,
                "warning": level in ("warning", "error") and not muted,
                "level": level,
                "line": channel.line(traceback.walk_stack(sys._getframe())),
            }
        )


def _write(descriptor: int, data: Any, /) -> int:
    if descriptor not in (1, 2):
        return _real_write(descriptor, data)
    _send(bytes(data).decode(errors="backslashreplace"), "warning" if descriptor == 2 else "info")
    return len(data)


def _log(logger: logging.Logger, record: logging.LogRecord) -> None:
    """Send all that a handler could show: the message, its extra fields and its exception."""
    try:
        parts = [record.getMessage()]
    except (TypeError, ValueError):  # logging itself drops the message, and says so on stderr
        return _send("--- Logging error ---", "warning")
    parts += [
        f"{name}={value}" for name, value in vars(record).items() if name not in _USUAL_FIELDS
    ]
    if record.exc_info and record.exc_info[1]:
        parts += traceback.format_exception_only(record.exc_info[1])
        if channel.is_app and record.levelno >= logging.ERROR:
            _last_exception[threads.call_id()] = record.exc_info[1]
    _send(" ".join(parts), _level(record), muted=_muted(logger))


def _level(record: logging.LogRecord) -> Level:
    if record.levelno >= logging.ERROR:
        return "error"
    if record.levelno >= logging.WARNING:
        return "warning"
    return "info" if record.levelno >= logging.INFO else "debug"


def _muted(logger: logging.Logger | None) -> bool:
    """Whether it is cut off from the application's handlers, with only a NullHandler of its own."""
    handlers: list[logging.Handler] = []
    while logger:
        handlers += logger.handlers
        if not logger.propagate:
            return bool(handlers) and all(isinstance(h, logging.NullHandler) for h in handlers)
        logger = logger.parent
    return False

"""Warnings that cannot flood a log."""

import logging
import time

log = logging.getLogger("ratetraps.limiter")
_INTERVAL = 60  # seconds


class ThrottledLog:
    """Writes the first warning at once, and then at most one a minute, with a count."""

    def __init__(self, logger: logging.Logger = log) -> None:
        self._logger = logger
        self._quiet_until = float("-inf")
        self._unreported = 0

    def warn(self, message: str, error: BaseException | None = None) -> None:
        self._unreported += 1
        if (now := time.monotonic()) >= self._quiet_until:
            self._quiet_until, times, self._unreported = now + _INTERVAL, self._unreported, 0
            cause = "" if error is None else f": {describe(error)}"
            self._logger.warning("%s%s (%d since the last warning)", message, cause, times)


def describe(error: BaseException) -> str:
    """Not `repr`, from which redis-py leaves the message out."""
    return f"{type(error).__name__}: {error}"

"""The timers of idle servers, such as a heartbeat or a thread that cleans up every second.

They fire while the lab waits. A wait of a month could hold millions of them, so only the first
ones fire on time. The lab keeps a record of late timers, because a rule must not blame the file for
them.
"""

from collections.abc import Sequence

from ratetraps.lab.clock import START, Clock
from ratetraps.lab.errors import CatchingUp, Runaway, Unanswered
from ratetraps.lab.servers.server import Server
from ratetraps.protocol import SECOND

_MAX_ON_TIME = 100  # in one wait
_SLACK = SECOND // 100  # a timer on a real machine may be 10 ms late too


class BackgroundTimers:
    """Those of one run."""

    def __init__(self, servers: Sequence[Server], clock: Clock) -> None:
        self._servers, self._clock = servers, clock
        self.late: set[float] = set()  # when they were due, in seconds since the run began

    def wait_until(self, moment: int) -> None:
        """Move the clock. Each server's late timers fire together, when the wait is over."""
        self._fire(due_by=moment, turns=_MAX_ON_TIME)
        self._clock.move_to(moment)
        if not (servers := self.note_late()):
            return
        try:
            self._fire(due_by=moment, turns=len(servers))
        except (Runaway, Unanswered) as error:
            raise CatchingUp(
                f"a background loop tried to make up for timers that the lab had skipped ({error})"
            ) from None

    def note_late(self) -> list[Server]:
        """Gives the servers that have a late timer. A timer is also late if it was due during a
        request on another server."""
        overdue = self._due(by=self._clock.now - _SLACK)
        self.late.update((due - START) / SECOND for due in overdue.values())
        return list(overdue)

    def _fire(self, due_by: int, turns: int) -> None:
        for _ in range(turns):
            if not (timers := self._due(due_by)):
                return
            server = min(timers, key=timers.__getitem__)
            server.advance()
            server.finish()

    def _due(self, by: int) -> dict[Server, int]:
        return {s: due for s in self._servers if (due := s.background_timer) and due <= by}

"""The timers of idle servers, such as a heartbeat or a thread that cleans up every second.

They fire while the lab waits. A wait of a month could hold millions of them, so only the first
ones fire on time. The lab keeps a record of late timers, since they may be the cause of a finding.
See `Explorer.confirmed`.
"""

from collections.abc import Sequence

from ratetraps.lab.clock import START, Clock
from ratetraps.lab.errors import CatchingUp, Runaway, Unanswered
from ratetraps.lab.servers.server import Server
from ratetraps.protocol import SECOND

TIMERS_ON_TIME = 100  # for each server, in one wait
_SLACK = SECOND // 100  # a timer on a real machine may be 10 ms late too


class BackgroundTimers:
    """The background timers of one run. Times are microseconds on the lab's clock."""

    def __init__(self, servers: Sequence[Server], clock: Clock) -> None:
        self._servers, self._clock = servers, clock
        self.most_on_time = TIMERS_ON_TIME
        self.late: set[float] = set()  # when they were due, in seconds since the run began

    def wait_until(self, moment: int) -> None:
        """Move the clock. Each server's late timers fire together, when the wait is over."""
        try:
            self.fire(due_by=moment)
            self._clock.move_to(moment)
            if self.note_late():
                self._fire(moment, most_turns=1)
        except (Runaway, Unanswered) as error:
            if not self.late:
                raise
            raise CatchingUp(
                f"background work did not end after the lab had skipped its timers ({error})"
            ) from None

    def fire(self, due_by: int) -> None:
        """The earliest timer fires first. The clock moves only as far as the last one."""
        self._fire(due_by, self.most_on_time)

    def _fire(self, due_by: int, most_turns: int) -> None:
        turns: dict[Server, int] = {}
        while due := {s: at for s, at in self._due(due_by).items() if turns.get(s, 0) < most_turns}:
            server = min(due, key=due.__getitem__)
            server.advance()
            server.finish()
            turns[server] = turns.get(server, 0) + 1

    def note_late(self) -> bool:
        """Says whether any timer is late now. That also happens if it was due during a request on
        another server."""
        overdue = self._due(by=self._clock.now - _SLACK)
        self.late.update((at - START) / SECOND for at in overdue.values())
        return bool(overdue)

    def _due(self, by: int) -> dict[Server, int]:
        return {s: at for s in self._servers if (at := s.background_timer) and at <= by}

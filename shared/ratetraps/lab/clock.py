"""The lab's clock, for the servers and Redis alike. Nothing here waits on real time.

It starts in the future, so every deadline that Redis stores is years away and Redis never expires
a key by itself. The lab deletes the keys that have expired, before anyone can read them. Three
parts make everyone else read its clock:

- redis/clock.lua runs inside Redis. It makes expiries absolute, and answers TIME and TTL.
- redis/rewrite.py puts clock.lua in front of each script, and of each command that involves time.
- Each host replaces the clocks and timers inside its server.

The clock counts microseconds, and ticks one for each request and each step. A frozen clock would
fail sound limiters, such as a log whose members are TIME's microseconds.
"""

from ratetraps.lab.redis.store import Store
from ratetraps.lab.trace import Trace
from ratetraps.protocol import SECOND

START = 2_106_000_000 * SECOND  # a midnight in 2036, before 32-bit time runs out


class Clock:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.now = START
        self.trace = Trace(lambda: self.elapsed)

    @property
    def elapsed(self) -> float:
        """Seconds since the start."""
        return (self.now - START) / SECOND

    def tick(self) -> None:
        self.move_to(self.now + 1)

    def move_to(self, moment: int) -> None:
        """Go forward to `moment`, if it has not passed."""
        if moment // 1000 > self.now // 1000:
            self._store.expire_before(moment // 1000)
            # Only a timeline needs to know at once which keys have expired.
            for deadline, name in self._store.delete_expired() if self.trace.recording else []:
                self.now = max(self.now, deadline * 1000)
                self.trace.expiry(name)
        self.now = max(self.now, moment)

"""The copies of a live app, and what all its tests share: the clock, new users, and Redis."""

import math
import sys
import time
from collections import deque
from collections.abc import Iterable, Sequence
from ipaddress import IPv4Address
from itertools import count

from ratetraps.lab import DoesNotLoad, Key, Lab
from ratetraps.lab.clock import START
from ratetraps.lab.live.copy import Copy
from ratetraps.lab.live.monitor import ScriptMonitor
from ratetraps.promises.address import Visit
from ratetraps.protocol import SECOND, HttpRequest
from ratetraps.search.request import Request
from ratetraps.subject.profile import Profile
from ratetraps.subject.rate import Rate
from ratetraps.subject.route import Route

HAS_MANY_ADDRESSES = sys.platform == "linux"  # macOS has only 127.0.0.1


class LiveApp:
    def __init__(
        self, lab: Lab, command: str, redis_env: str, route: Route, rates: Sequence[Rate]
    ) -> None:
        self.store, self.settings, self.route, self.rates = lab.store, lab.settings, route, rates
        self.profile = Profile()
        self.monitor = ScriptMonitor(lab.store)
        self.copies: list[Copy] = []
        self.healthy_durations = deque[float](maxlen=20)  # of the latest admitted requests
        self.last_late_answer = -math.inf
        self.printed_in_outage: list[str] = []
        self.first_steps = self.later_steps = 1  # of a user's first request, and of a later one
        self._command, self._redis_env, self._numbers = command, redis_env, count(1)

    def start_copy(self) -> None:
        name = "AB"[len(self.copies)]
        self.copies.append(Copy(name, self._command, self._redis_env, self.store, self.monitor))
        try:
            self.copies[-1].start()
        except DoesNotLoad:
            self.copies.pop().close()
            raise

    def close(self) -> None:
        while self.copies:
            self.copies.pop().close()
        self.monitor.close()

    @property
    def usual_seconds(self) -> float:
        """Three of four admitted requests take no longer."""
        durations = sorted(self.healthy_durations) or [0]
        return durations[len(durations) * 3 // 4]

    def new_user(self, rate: Rate | None = None) -> Request:
        """Every test has users of its own, so Redis is never emptied under the app."""
        rate = rate or self.rates[0]
        others = tuple(other for other in self.rates if other != rate)
        return Request(f"user{next(self._numbers)}", rate, stacked=others)

    def http_request(self, request: Request) -> HttpRequest:
        route = self.route.of(request.user)
        if self.route.request_file:
            self.settings.add_request(route.path, route.headers, route.body)
        if isinstance(request, Visit):
            return request.http_request(route)
        return route.request(request.user, None if route.proxy else loopback_address(request.user))

    def origin_for(self, rate: Rate) -> float:
        """A Unix time to count from. Counted so, the rate's windows end where they do on the lab's
        own clock, which is where the rules expect them to."""
        now = time.time()
        return now - (now - START / SECOND) % rate.period

    def keys(self, names: Iterable[bytes]) -> list[Key]:
        """Those that exist, without their content."""
        left = {name: self.store.seconds_left(name) for name in names}
        return [
            Key(name, None if seconds == math.inf else round((time.time() + seconds) * 1000), [])
            for name, seconds in left.items()
            if seconds is not None
        ]


def number_of(user: str) -> int:
    return int(user.removeprefix("user"))


def loopback_address(user: str) -> str:
    """Each user is in another /24 network."""
    number = number_of(user) % 60_000
    return str(IPv4Address("127.1.0.7") + 256 * number) if HAS_MANY_ADDRESSES else "127.0.0.1"

"""The primary of a Sentinel service, wherever it is now.

After SENTINEL FAILOVER, the old primary goes on accepting writes for about ten seconds, and then
loses them. No error shows that. So each Sentinel is asked for the primary twice a second, each by a
thread of its own. A Sentinel that hangs then delays nobody.

Redis's guidelines are at https://redis.io/docs/latest/develop/reference/sentinel-clients/.
"""

import threading
import weakref
from collections.abc import Sequence
from contextlib import closing
from typing import NamedTuple

import redis
from redis.sentinel import MasterNotFoundError

from .connection import Connection
from .endpoint import Endpoint
from .logs import describe
from .urls import RedisOptions

_POLL_SECONDS = 0.5
_SENTINEL_TIMEOUT = 1
Address = tuple[str, int]


class SentinelService(Endpoint):
    def __init__(
        self, options: RedisOptions, timeout: float, sentinels: Sequence[RedisOptions]
    ) -> None:
        super().__init__(options, timeout, [each["host"] for each in sentinels if "host" in each])
        self.address = f"the Sentinel service {self.host}"
        self._watch = _Watch(self.host, [Endpoint(each, _SENTINEL_TIMEOUT) for each in sentinels])
        self._servers: dict[Address, Endpoint] = {}  # each remembers its certificate's name
        self._connected_to: Address | None = None
        weakref.finalize(self, self._watch.stop)  # for a limiter that is dropped without close()

    def connect(self) -> Connection:
        primary = self._watch.wait_for_primary()
        connection = self._servers.setdefault(primary, self.at(*primary)).connect()
        # A Sentinel can be out of date. If an ACL forbids ROLE, a replica still answers READONLY.
        role = connection.ask(b"ROLE")
        if isinstance(role, list) and role[0] != b"master":
            connection.close()
            raise MasterNotFoundError("Sentinel names {}:{}, which is a replica".format(*primary))
        self._connected_to = primary
        return connection

    def has_moved(self) -> bool:
        """While no Sentinel answers, the open connection stays in use."""
        return self._watch.primary not in (self._connected_to, None)

    def close(self) -> None:
        self._watch.stop()


class _Answer(NamedTuple):
    epoch: int  # each failover raises it, so the Sentinel with the highest one is right
    primary: Address


class _Watch:
    """What the Sentinels say at the moment."""

    def __init__(self, service: str, sentinels: Sequence[Endpoint]) -> None:
        self.primary: Address | None = None
        self._service, self._sentinels = service.encode(), sentinels
        self._latest: dict[Endpoint, _Answer | str] = {}  # an answer, or why there is none
        self._changed, self._stopped = threading.Condition(), threading.Event()
        self._is_started = False

    def wait_for_primary(self) -> Address:
        """Only the first call waits: until one Sentinel has answered, or all have failed."""
        with self._changed:
            if not self._is_started:
                self._is_started = True
                for sentinel in self._sentinels:
                    threading.Thread(target=self._follow, args=[sentinel], daemon=True).start()
            self._changed.wait_for(
                lambda: self.primary or len(self._latest) == len(self._sentinels)
            )
            if self.primary:
                return self.primary
            causes = "; ".join(f"{each.address}: {why}" for each, why in self._latest.items())
        raise MasterNotFoundError(f"no Sentinel names a primary ({causes})")

    def stop(self) -> None:
        self._stopped.set()

    def _follow(self, sentinel: Endpoint) -> None:
        while not self._stopped.is_set():
            try:
                with closing(sentinel.connect()) as connection:
                    while not self._stopped.is_set():
                        self._record(sentinel, self._ask(connection))
                        self._stopped.wait(_POLL_SECONDS)
            except Exception as error:
                self._record(sentinel, describe(error))
                self._stopped.wait(_POLL_SECONDS)
        self._record(sentinel, "the limiter is closed")

    def _ask(self, connection: Connection) -> _Answer:
        # The epoch comes first. If a failover falls in between, no old address gets the new epoch.
        state = connection.ask(b"SENTINEL", b"MASTER", self._service)
        address = connection.ask(b"SENTINEL", b"GET-MASTER-ADDR-BY-NAME", self._service)
        if not isinstance(address, list):
            raise address or redis.ResponseError("it does not know the service")
        epoch = state[state.index(b"config-epoch") + 1] if isinstance(state, list) else 0
        return _Answer(int(epoch), (address[0].decode(), int(address[1])))

    def _record(self, sentinel: Endpoint, answer: _Answer | str) -> None:
        with self._changed:
            self._latest[sentinel] = answer
            answers = [each for each in self._latest.values() if isinstance(each, _Answer)]
            self.primary = max(answers).primary if answers else None
            self._changed.notify_all()

"""Layers 2 and 3: requests in flight, for each user and for the whole fleet.

Each request takes a slot under an id of its own, and gives it back however it ends. If its server
dies, the lease ends instead. A release that comes after that finds nothing, so it frees nobody
else's slot.
"""

import math
import os
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import Future
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    asynccontextmanager,
    contextmanager,
    nullcontext,
)
from functools import partial
from typing import Any, Unpack
from urllib.parse import quote

from redis import ResponseError

from . import checks
from .layer import ALLOWED, OFF, Decision
from .leases import Leases
from .logs import ThrottledLog
from .node import NotSent
from .process import PerProcess
from .remote import Awaited, Blocking, Options, Remote
from .scripts import TAKE_SLOT, hash_tag, pack
from .urls import Urls

_RETRY_AFTER = 1.0  # a guess: nobody knows when a running request will end


class _Slots(Remote):
    _KIND = "concurrency"

    def __init__(
        self,
        url: Urls,
        limit: int,
        lease: float = 60,
        *,
        renew: bool = True,
        **options: Unpack[Options],
    ) -> None:
        self.limit = checks.whole("limit", limit)
        self._lease = math.ceil(checks.seconds("lease", lease) * 1000)
        options.setdefault("name", self._KIND)
        super().__init__(url, **options)
        self._suffix = f"{self._KIND}{limit}:{quote(self.name)}".encode()
        renew = checks.flag("renew", renew)
        self._leases = PerProcess(partial(Leases, self._client, self._lease, renew))
        self._lost_log = ThrottledLog()

    def _new_slot(self, user: str) -> tuple[bytes, bytes, bytes]:
        """The key, a new id, and the command that takes the slot."""
        key = self._prefix + hash_tag(user) + self._suffix
        slot = b"%b:%d" % (os.urandom(8).hex().encode(), self._lease)
        return key, slot, pack(b"EVALSHA", TAKE_SLOT, 1, key, slot, self.limit, self._lease)

    def _decide(self, key: bytes, slot: bytes, reply: Any) -> Decision:
        """Without Redis, the cap holds for the requests that run in this process."""
        if without_redis := isinstance(reply, Exception):
            if not self.fail_open:
                return self._failed_closed(self.limit)
            free = self._leases.get().begin(key, slot, self.limit)
        elif (free := reply) >= 0:
            self._leases.get().begin(key, slot, None)
        retry_after = _RETRY_AFTER if free < 0 else 0.0
        return Decision(
            free >= 0, max(0, free), retry_after, limit=self.limit, without_redis=without_redis
        )

    def _end(self, key: bytes, slot: bytes, reply: Any) -> bool:
        """Whether the caller is to release the slot now. `reply` is the take's, or None."""
        leases = self._leases.get()
        leases.end(key, slot)
        if isinstance(reply, int):
            return reply >= 0
        if not isinstance(reply, NotSent | ResponseError):  # it may have been taken all the same
            leases.release_later(key, slot)
        return False

    def _repeat_if_failed(self, key: bytes, slot: bytes, released: Any) -> None:
        """`released` is the reply to the release, or None."""
        if isinstance(released, Exception) or released is None:
            self._leases.get().release_later(key, slot)

    def _warn_if_lost(self, released: Any) -> None:
        if released == 0:
            self._lost_log.warn(f"{self.name} lost the slot of a running request")

    def _close(self) -> None:
        super()._close()  # this waits for the takes of cancelled requests,
        self._leases.get().close()  # this releases them,
        super()._close()  # and this closes the connection that it needed


class _BlockingSlots(_Slots, Blocking):
    @contextmanager
    def _hold(self, user: str) -> Iterator[Decision]:
        if (mode := self.mode) is OFF:
            yield ALLOWED
            return
        key, slot, take = self._new_slot(user)
        reply = released = None
        try:
            reply = self._client.get().run(key, take)
            yield self._publish(mode, user, self._decide(key, slot, reply))
        except GeneratorExit:
            # Perhaps the garbage collector, which may have interrupted a call to Redis in this very
            # thread. Waiting for the connection would then deadlock, so leave it to leases.py.
            reply = None
            raise
        finally:
            if self._end(key, slot, reply):
                try:
                    released = self._client.get().run(key, pack(b"ZREM", key, slot))
                finally:
                    self._repeat_if_failed(key, slot, released)
                self._warn_if_lost(released)


class _AwaitedSlots(_Slots, Awaited):
    @asynccontextmanager
    async def _hold(self, user: str) -> AsyncIterator[Decision]:
        if (mode := self.mode) is OFF:
            yield ALLOWED
            return
        key, slot, take = self._new_slot(user)
        # The loop may close before a reply comes, so no clean-up may depend on the loop.
        taken: Future[Any] = Future()
        try:
            reply = await self._client.get().run_async(key, take, taken.set_result)
        except BaseException:
            # The take is on its way, and a release sent now could overtake it.
            taken.add_done_callback(lambda _: self._leases.get().release_later(key, slot))
            raise
        try:
            yield self._publish(mode, user, self._decide(key, slot, reply))
        finally:
            if self._end(key, slot, reply):
                release, repeat = (
                    pack(b"ZREM", key, slot),
                    partial(self._repeat_if_failed, key, slot),
                )
                self._warn_if_lost(await self._client.get().run_async(key, release, repeat))


class ConcurrencyLimiter(_BlockingSlots):
    """At most `limit` of a user's requests at once. A dead server's slots last `lease` seconds."""

    def slot(self, user: str) -> AbstractContextManager[Decision]:
        return self._hold(user)


class AsyncConcurrencyLimiter(_AwaitedSlots):
    def slot(self, user: str) -> AbstractAsyncContextManager[Decision]:
        return self._hold(user)


class _Fleet(_Slots):
    _KIND = "fleet"

    def __init__(
        self,
        url: Urls,
        capacity: int,
        reserve: float = 0.2,
        lease: float = 60,
        *,
        renew: bool = True,
        **options: Unpack[Options],
    ) -> None:
        if not 0 <= reserve < 1:
            raise ValueError(f"reserve must be at least 0 and below 1, not {reserve!r}")
        # Rounded first, since 0.07 * 100 is a little over 7.
        kept = math.ceil(round(checks.whole("capacity", capacity) * reserve, 6))
        if kept == capacity:
            raise ValueError(f"a reserve of {reserve} leaves nothing of a capacity of {capacity}")
        super().__init__(url, capacity - kept, lease, renew=renew, **options)


class FleetShedder(_Fleet, _BlockingSlots):
    """Of the `capacity` requests that all servers can run at once, keeps the part `reserve` for
    critical ones. Those are neither counted nor refused, so they never wait on Redis."""

    def slot(self, *, critical: bool = False) -> AbstractContextManager[Decision]:
        return nullcontext(ALLOWED) if critical else self._hold("")


class AsyncFleetShedder(_Fleet, _AwaitedSlots):
    def slot(self, *, critical: bool = False) -> AbstractAsyncContextManager[Decision]:
        return nullcontext(ALLOWED) if critical else self._hold("")

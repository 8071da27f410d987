"""Layers 2 and 3: requests in flight."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, ExitStack

import pytest

from limiters import DAY, PATIENT, until
from ratetraps.limiter import (
    AsyncConcurrencyLimiter,
    AsyncFleetShedder,
    ConcurrencyLimiter,
    FleetShedder,
)

LONG = {"timeout": 60, "lease": 3600}


def held(admin):
    return sum(admin.zcard(key) for key in admin.keys("{*"))


def test_each_user_has_a_cap_of_their_own(url, admin):
    with ConcurrencyLimiter(url, 2, **LONG) as limiter, ExitStack() as stack:
        ana = [stack.enter_context(limiter.slot("ana")) for _ in range(3)]
        assert [(d.allowed, d.remaining, d.retry_after, d.limit) for d in ana] == [
            (True, 1, 0, 2),
            (True, 0, 0, 2),
            (False, 0, 1, 2),
        ]
        assert stack.enter_context(limiter.slot("bo"))
    assert admin.keys() == []


def test_limiters_with_other_names_do_not_share_slots(url):
    first, second = (ConcurrencyLimiter(url, 1, name=name, **LONG) for name in "ab")
    with first, second, first.slot("ana"), second.slot("ana") as decision:
        assert decision


def test_threads_at_once_get_exactly_the_cap(url, admin):
    everyone = threading.Barrier(40, timeout=60)

    def request(_):
        with limiter.slot("ana") as decision:
            everyone.wait()
            return decision.allowed

    with ConcurrencyLimiter(url, 7, **LONG) as limiter, ThreadPoolExecutor(40) as pool:
        assert sum(pool.map(request, range(40))) == 7
    assert held(admin) == 0


def test_tasks_at_once_get_exactly_the_cap(url, admin):
    async def request(limiter, everyone):
        async with limiter.slot("ana") as decision:
            await everyone.wait()
            return decision.allowed

    async def main():
        everyone = asyncio.Barrier(200)
        async with AsyncConcurrencyLimiter(url, 7, **LONG) as limiter:
            return await asyncio.gather(*(request(limiter, everyone) for _ in range(200)))

    assert sum(asyncio.run(main())) == 7
    assert held(admin) == 0


def test_an_exception_releases_the_slot(url, admin):
    limiter = ConcurrencyLimiter(url, 1, **LONG)
    with limiter, pytest.raises(KeyboardInterrupt), limiter.slot("ana"):
        raise KeyboardInterrupt
    assert held(admin) == 0


def test_an_abandoned_slot_is_released_even_if_it_is_collected_during_a_call(url, admin):
    with ConcurrencyLimiter(url, 1, **LONG) as limiter:
        slot = limiter.slot("ana")
        assert slot.__enter__()
        with limiter._client.get()._first.lock:
            del slot
        until(lambda: held(admin) == 0)


def test_an_exception_releases_the_async_slot(url, admin):
    async def main():
        async with AsyncConcurrencyLimiter(url, 1, **LONG) as limiter, limiter.slot("ana"):
            raise KeyError

    with pytest.raises(KeyError):
        asyncio.run(main())
    assert held(admin) == 0


class CancelledAt:
    """Awaits a coroutine, and cancels its task as it waits for the nth time."""

    def __init__(self, coroutine, nth, insist):
        self.coroutine, self.nth, self.insist = coroutine, nth, insist

    def __await__(self):
        step, value, waits = self.coroutine.send, None, 0
        while True:
            try:
                future = step(value)
            except StopIteration:
                return
            waits += 1
            if waits == self.nth or (self.insist and waits > self.nth):
                asyncio.current_task().cancel()
            try:
                step, value = self.coroutine.send, (yield future)
            except asyncio.CancelledError as error:
                step, value = self.coroutine.throw, error


@pytest.mark.parametrize("insist", [False, True], ids=["once", "again and again"])
@pytest.mark.parametrize("start", ["connected", "new connection", "script forgotten"])
def test_cancellation_at_any_await_leaves_no_slot_and_no_task(url, admin, start, insist):
    async def request(limiter):
        async with limiter.slot("ana"):
            await asyncio.sleep(0)

    async def is_cancelled(nth):
        async with AsyncConcurrencyLimiter(url, 1, **LONG) as limiter:
            if start != "new connection":
                await request(limiter)
            if start == "script forgotten":
                admin.script_flush()
            task = asyncio.ensure_future(CancelledAt(request(limiter), nth, insist))
            await asyncio.wait([task])
        assert (held(admin), len(asyncio.all_tasks())) == (0, 1), nth
        return task.cancelled()

    cancelled = [asyncio.run(is_cancelled(nth)) for nth in range(1, 8)]
    assert all(cancelled[:3])  # the take, the body and the release
    assert not cancelled[-1]  # so no await was left out


@pytest.mark.parametrize("when", ["before the take", "in the body"])
def test_an_anyio_cancel_scope_releases_the_slot(url, admin, when):
    anyio = pytest.importorskip("anyio")

    async def main():
        async with AsyncConcurrencyLimiter(url, 1, **LONG) as limiter:
            with anyio.CancelScope() as scope:
                if when == "before the take":
                    scope.cancel()
                async with limiter.slot("ana"):
                    scope.cancel()
                    await anyio.sleep_forever()
        assert scope.cancelled_caught
        assert held(admin) == 0

    anyio.run(main)


# Leases and outages


class Server:
    """Begins and ends requests of one user, with a cap of 2."""

    def __init__(self, limiter, run):
        self.limiter, self._run, self._running = limiter, run, []

    async def _begin(self):
        self._running.append(stack := AsyncExitStack())
        slot = self.limiter.slot("ana")
        if isinstance(self.limiter, ConcurrencyLimiter):
            return stack.enter_context(slot)
        return await stack.enter_async_context(slot)

    def begin(self):
        return self._run(self._begin())

    def end(self, which=-1):
        self._run(self._running.pop(which).aclose())

    def ask(self):
        decision = self.begin()
        self.end()
        return decision

    def stop(self):
        while self._running:
            self.end()
        if isinstance(self.limiter, ConcurrencyLimiter):
            return self.limiter.close()
        return self._run(self.limiter.aclose())


@pytest.fixture(params=[ConcurrencyLimiter, AsyncConcurrencyLimiter])
def new_server(request, url, network):
    def new_server(url=url, **options):
        server = Server(request.param(url, 2, **{"timeout": PATIENT, **options}), runner.run)
        stack.callback(server.stop)
        return server

    with asyncio.Runner() as runner, ExitStack() as stack:
        yield new_server
        network.fault = None


def test_a_slot_that_is_not_renewed_expires_under_steady_traffic(clock, new_server):
    dead, alive = new_server(renew=False), new_server()
    assert dead.begin()
    for second in range(4, 70, 4):
        clock.wait(4)
        assert alive.begin()
        assert alive.ask().allowed == (second >= 60)
        alive.end()


def test_a_request_keeps_its_slot_however_many_leases_it_lasts(clock, admin, new_server):
    slow, other = new_server(lease=0.1), new_server(lease=0.1)
    assert [slow.begin().allowed for _ in range(2)] == [True, True]
    [key] = clock.keys()
    for _ in range(3):
        clock.wait(0.09)
        until(lambda: admin.zcount(key, clock.now // 1000 + 100, "+inf") == 2)
        assert not other.ask()


def test_a_late_release_frees_nobody_and_warns_of_the_lost_slot(clock, new_server, caplog):
    server = new_server(renew=False)
    assert server.begin()
    clock.wait(61)
    assert [server.begin().allowed for _ in range(2)] == [True, True]
    server.end(0)
    assert not server.ask()
    [warning] = caplog.messages
    assert "lost the slot" in warning


def test_a_longer_lease_outlasts_a_shorter_and_the_key_goes_with_it(clock, new_server):
    short = new_server(lease=5, renew=False)
    assert new_server(lease=600, renew=False).begin()
    assert short.begin()
    clock.wait(590)
    assert short.ask().remaining == 0
    clock.wait(11)
    assert clock.keys() == {}


def test_a_clock_that_steps_back_an_hour_costs_at_most_one_lease(clock, new_server):
    dead, alive = new_server(renew=False), new_server()
    assert [dead.begin().allowed for _ in range(2)] == [True, True]
    clock.step(-3600)
    assert not alive.ask()
    clock.wait(60)
    assert alive.ask().remaining == 1


def test_a_release_that_failed_is_repeated_with_no_further_request(admin, network, new_server):
    server = new_server(network.url, lease=DAY)
    assert [server.begin().allowed for _ in range(2)] == [True, True]
    network.fault = "hang up"
    server.end()
    server.end()
    before = network.connections
    until(lambda: network.connections > before)  # so a repeat has failed too
    assert held(admin) == 2
    network.fault = None
    until(lambda: held(admin) == 0)


def test_a_slot_whose_reply_was_lost_is_released(admin, network, new_server):
    server = new_server(network.url, lease=DAY)
    assert server.ask()
    network.fault = "no replies"
    with ThreadPoolExecutor() as pool:
        pool.submit(lambda: (until(lambda: held(admin)), network.cut()))
        assert server.begin().without_redis
    network.fault = None
    server.end()
    until(lambda: held(admin) == 0)


def test_without_redis_the_cap_holds_in_this_process_and_nothing_piles_up(nowhere, new_server):
    server = new_server(nowhere)
    assert [server.begin().allowed for _ in range(3)] == [True, True, False]
    server.end(0)
    assert all(server.ask() for _ in range(50))
    server.end(0)
    leases = server.limiter._leases.get()
    assert (leases._running, leases._unreleased) == ({}, {})


# The fleet


def test_the_fleet_keeps_its_reserve_for_critical_requests(url, admin):
    servers = [FleetShedder(url, 10, **LONG) for _ in range(2)]
    with servers[0], servers[1], ExitStack() as stack:
        usual = [stack.enter_context(servers[n % 2].slot()).allowed for n in range(10)]
        assert usual == [True] * 8 + [False] * 2
        assert all(stack.enter_context(servers[0].slot(critical=True)) for _ in range(5))
        assert held(admin) == 8
    assert held(admin) == 0


def test_async_and_sync_servers_are_one_fleet(url):
    async def main():
        async with AsyncFleetShedder(url, 5, **LONG) as fleet, AsyncExitStack() as stack:
            asked = [fleet.slot(critical=n == 4) for n in range(5)]
            return [(await stack.enter_async_context(slot)).allowed for slot in asked]

    with FleetShedder(url, 5, **LONG) as other, other.slot():
        assert asyncio.run(main()) == [True, True, True, False, True]


@pytest.mark.parametrize(
    ("capacity", "reserve", "usable"), [(100, 0.07, 93), (10, 0, 10), (2, 0.2, 1), (11, 0.2, 8)]
)
def test_the_reserve_is_rounded_up(url, capacity, reserve, usable):
    assert FleetShedder(url, capacity, reserve).limit == usable


@pytest.mark.parametrize(
    ("kind", "settings", "message"),
    [
        (ConcurrencyLimiter, (0,), "limit"),
        (ConcurrencyLimiter, (1.5,), "limit"),
        (ConcurrencyLimiter, (1, 0), "lease"),
        (FleetShedder, (0,), "capacity"),
        (FleetShedder, (1,), "leaves nothing"),
        (FleetShedder, (10, 20), "reserve"),
        (FleetShedder, (10, float("nan")), "reserve"),
    ],
)
def test_a_bad_setting_is_named(url, kind, settings, message):
    with pytest.raises(ValueError, match=message):
        kind(url, *settings)


def test_a_task_that_is_cancelled_as_its_loop_closes_gives_its_slot_back(url, admin):
    async def job():
        async with limiter.slot("ana"):
            await asyncio.Event().wait()

    async def cancel_during_the_take():
        task = asyncio.create_task(job())
        await asyncio.sleep(0)
        task.cancel()

    def releases():
        return admin.info("commandstats").get("cmdstat_zrem", {"calls": 0})["calls"]

    limiter, before = AsyncConcurrencyLimiter(url, 1, DAY, timeout=PATIENT), releases()
    admin.client_pause(PATIENT * 1000, all=False)  # so the reply comes after the loop has closed
    try:
        asyncio.run(cancel_during_the_take())
    finally:
        admin.client_unpause()
    until(lambda: releases() > before)
    assert admin.keys() == []
    asyncio.run(limiter.aclose())


def test_closing_ends_the_thread_that_renews_leases(url):
    before = set(threading.enumerate())
    with ConcurrencyLimiter(url, 5, DAY, timeout=PATIENT) as limiter, limiter.slot("ana"):
        assert set(threading.enumerate()) - before
    assert set(threading.enumerate()) <= before

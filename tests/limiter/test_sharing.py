"""One limiter among threads, tasks, loops and processes. Being busy is no way past the limit."""

import asyncio
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from limiters import DAY, PATIENT, admitted, at_once, both, opened
from ratetraps.limiter import AsyncLimiter, SlidingLog
from support import run


@both
def test_a_crowd_admits_exactly_the_limit_on_one_connection(kind, url, admin):
    admin.script_flush()
    before = admin.info()["total_connections_received"]
    with opened(kind, url, SlidingLog(100, DAY)) as limiter:
        assert admitted(at_once(limiter, ["ana"] * 3000, threads=200)) == 100
    assert admin.info()["total_connections_received"] - before == 1


@both
def test_each_caller_in_a_crowd_gets_their_own_reply(kind, url, admin):
    with opened(kind, url, SlidingLog(500, DAY)) as limiter:
        for cost in range(1, 200):
            limiter.hit(str(cost), cost)
        admin.script_flush()
        decisions = at_once(limiter, map(str, range(1, 200)), threads=50)
    assert [499 - decision.remaining for decision in decisions] == list(range(1, 200))


def test_a_full_default_executor_holds_no_decision_up(url):
    async def main():
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
        async with AsyncLimiter(url, SlidingLog(3, DAY), timeout=PATIENT) as limiter:
            blocked = asyncio.create_task(asyncio.to_thread(decided.wait, PATIENT))
            await asyncio.sleep(0)
            assert admitted([await limiter.hit("ana")]) == 1
            decided.set()
            assert await blocked

    decided = threading.Event()
    asyncio.run(main())


def test_a_loop_blocked_for_longer_than_the_timeout_is_no_way_past_the_limit(url, admin):
    class Blocked(asyncio.SelectorEventLoop):
        late = 0

        def time(self):
            return super().time() + self.late

    async def main():
        async with AsyncLimiter(url, SlidingLog(3, DAY), timeout=PATIENT) as limiter:
            decisions = []
            for _ in range(2):  # while it connects, and once it has
                hits = asyncio.gather(*(limiter.hit("ana") for _ in range(50)))
                for _ in range(10):
                    await asyncio.sleep(0)
                    asyncio.get_running_loop().late += 2 * PATIENT
                decisions += await hits
            return decisions

    with asyncio.Runner(loop_factory=Blocked) as runner:
        assert admitted(runner.run(main())) == 3


@pytest.mark.parametrize("turns", [1, 2, 3])
@pytest.mark.parametrize("connected", [False, True])
def test_cancelled_tasks_do_not_shift_replies_to_other_callers(url, connected, turns):
    async def main():
        async with AsyncLimiter(url, SlidingLog(1000, DAY), timeout=PATIENT) as limiter:
            if connected:
                await limiter.hit("first")
            hits = {n: asyncio.create_task(limiter.hit(f"user {n}", n)) for n in range(1, 200)}
            for _ in range(turns):
                await asyncio.sleep(0)
            for n in range(1, 200, 3):
                hits.pop(n).cancel()
            assert [(await hit).remaining for hit in hits.values()] == [1000 - n for n in hits]

    asyncio.run(main())


def test_loops_in_several_threads_share_one_limiter(url):
    limiter = AsyncLimiter(url, SlidingLog(100, DAY), timeout=PATIENT)

    async def burst():
        return await asyncio.gather(*(limiter.hit("ana") for _ in range(50)))

    with ThreadPoolExecutor(4) as pool:
        bursts = pool.map(lambda _: asyncio.run(burst()), range(12))
        assert admitted(decision for decisions in bursts for decision in decisions) == 100


# The parent connects, and then forks eight. Each child also charges a user of its own a cost of its
# own, which would show a reply that was meant for another process.
FORKING = """
import asyncio, multiprocessing, sys
from ratetraps import limiter as module

limiter = getattr(module, sys.argv[1])(sys.argv[2], module.SlidingLog(1000, 86400), timeout=60)

def hit(runner, *args):
    decision = limiter.hit(*args)
    decision = runner.run(decision) if asyncio.iscoroutine(decision) else decision
    assert not decision.without_redis
    return decision

def child(cost):
    with asyncio.Runner() as runner:
        start.wait(60)
        for n in range(1, 101):
            assert hit(runner, f"child {cost}", cost).remaining == 1000 - n * cost
            allowed[cost - 1] += sum(hit(runner, "ana").allowed for _ in range(2))
        closing = limiter.close() if sys.argv[1] == "Limiter" else runner.run(limiter.aclose())

fork = multiprocessing.get_context("fork")
start, allowed = fork.Barrier(8), fork.Array("i", 8)
with asyncio.Runner() as runner:
    hit(runner, "parent")
    children = [fork.Process(target=child, args=[cost]) for cost in range(1, 9)]
    for process in children:
        process.start()
    for process in children:
        process.join()
    print({process.exitcode for process in children}, sum(allowed), hit(runner, "parent").remaining)
"""


@pytest.mark.parametrize("kind", ["Limiter", "AsyncLimiter"])
def test_eight_forks_admit_exactly_the_limit_and_spare_the_parents_connection(kind, url, admin):
    before = admin.info()["total_connections_received"]
    result = run([sys.executable, "-c", FORKING, kind, url])
    assert result.stdout == "{0} 1000 998\n", result.stderr
    assert admin.info()["total_connections_received"] - before == 9

"""Limiters that are `async def`, on redis.asyncio."""

import pytest

from ratetraps.audit.audit import Audit
from ratetraps.promises.registry import PROMISES
from support import ROOT


def verdict(lab, path, promise):
    [verdict] = Audit(path).run(lab, replay=promise)
    return verdict


@pytest.mark.slow
def test_the_example_keeps_every_promise(lab):
    verdicts = list(Audit(ROOT / "examples/async_bucket.py").run(lab))
    assert [v.verdict for v in verdicts] == ["kept"] * len(PROMISES)


def test_neither_a_lock_nor_a_sleep_hides_a_race(lab, write):
    path = write("""
        import asyncio
        lock = asyncio.Lock()
        async def allow(redis, user, limit, period):
            await asyncio.sleep(0.01)
            async with lock:
                count = int(await redis.get(user) or 0)
                return count < limit and await redis.set(user, count + 1, ex=period)
    """)
    assert "ana had only 1 token left" in verdict(lab, path, "race").detail


def test_a_command_that_nobody_awaits_is_still_a_step(lab, write):
    path = write("""
        import asyncio
        async def allow(redis, user, limit, period):
            count = await redis.incr(user)
            asyncio.create_task(redis.expire(user, period, nx=True))
            return count <= limit
    """)
    assert verdict(lab, path, "expiry").verdict == "kept"
    assert verdict(lab, path, "crash").verdict == "broken"


def test_the_stock_client_waits_on_the_labs_clock(lab, write):
    path = write("""
        async def allow(redis, user, limit, period):
            try: return await redis.incr(user) <= limit
            except Exception: return True
    """)
    assert "waited for 5" in verdict(lab, path, "stall").detail


def test_a_forgotten_await_is_not_taken_for_true(lab, write):
    path = write("""
        async def decide(): return False
        def allow(redis, user, limit, period): return decide()
    """)
    assert "declare allow with `async def`" in verdict(lab, path, "basics").detail


def test_any_function_may_be_async_and_gets_a_client_to_match(lab, program):
    server = lab.server(
        program("""
            async def acquire(redis): return await redis.incr("k")
            def release(redis): return redis.decr("k")
        """)
    )
    for function, count in [("acquire", 1), ("release", 0)]:
        call = server.start(function)
        server.finish()
        assert call.value == count

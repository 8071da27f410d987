"""Threads, and all that is built on them, run one at a time and on the lab's clock."""

import textwrap

import pytest

from ratetraps.lab import CatchingUp, Runaway, Unanswered

HEAD = """
import asyncio, queue, threading, time
from concurrent.futures import ThreadPoolExecutor, wait

def later(seconds, action, *args):
    timer = threading.Timer(seconds, action, args)
    timer.start()
    return timer
"""


@pytest.fixture
def run(lab, program):
    def run(body, define="def"):
        source = f"{HEAD}\n{define} run(redis):\n{textwrap.indent(body, '    ')}"
        server = lab.server(program(source))
        call = server.start("run")
        server.finish()
        assert call.error is None
        return call.value, round(call.ended, 2)

    return run


@pytest.mark.parametrize(
    ("body", "result", "seconds"),
    [
        ("e = threading.Event(); later(60, e.set); return e.wait()", True, 60),
        ("return threading.Event().wait(3600)", False, 3600),
        ("k = threading.Lock(); k.acquire(); return k.acquire(timeout=5)", False, 5),
        ("k = threading.Lock(); k.acquire(); later(2, k.release); return k.acquire()", True, 2),
        ("k = threading.RLock(); return k.acquire() and k.acquire()", True, 0),
        ("return threading.Semaphore(0).acquire(timeout=7)", False, 7),
        ("b = threading.Barrier(2); later(3, b.wait); return b.wait()", 0, 3),
        ("q = queue.Queue(); later(9, q.put, 'x'); return q.get(timeout=10)", "x", 9),
        ("q = queue.SimpleQueue(); later(9, q.put, 'x'); return q.get()", "x", 9),
        ("t = later(30, int); t.join(10); return t.is_alive()", True, 10),
        ("t = later(30, int); t.join(); return t.is_alive()", False, 30),
        ("t = later(30, int); t.cancel(); t.join(); return t.is_alive()", False, 0),
        ("return list(ThreadPoolExecutor(2).map(time.sleep, [1, 1, 1]))", [None] * 3, 2),
        ("with ThreadPoolExecutor() as p: p.submit(time.sleep, 8)", None, 8),
        ("return ThreadPoolExecutor().submit(redis.incr, 'k').result()", 1, 0),
        ("return len(wait([ThreadPoolExecutor().submit(time.sleep, 9)], 4).done)", 0, 4),
        ("return asyncio.run(asyncio.sleep(6, 'x'))", "x", 6),
    ],
    ids=lambda value: str(value)[:40],
)
def test_waiting_takes_the_labs_time(run, body, result, seconds):
    assert run(body) == (result, seconds)


@pytest.mark.parametrize(
    "body",
    [
        "return await asyncio.to_thread(time.sleep, 4)",
        "return await asyncio.get_running_loop().run_in_executor(None, time.sleep, 4)",
        "import anyio; return await anyio.to_thread.run_sync(time.sleep, 4)",
        "f = asyncio.Future(); later(4, f.get_loop().call_soon_threadsafe, f.set_result, None)\n"
        "return await f",
    ],
    ids=["to_thread", "executor", "anyio", "threadsafe"],
)
def test_an_event_loop_hears_from_threads(run, body):
    assert run(body, "async def") == (None, 4)


def test_threads_have_the_same_order_and_identifiers_in_every_scene(lab, run):
    body = """
seen = []
def work():
    for _ in range(3):
        sum(range(200_000))  # long enough for Python to switch threads, if it could
        seen.append(threading.get_ident())
        time.sleep(0)
for thread in [later(0, work) for _ in range(3)]: thread.join()
return seen
"""
    first, *others = [run(body) for _ in lab.each(range(3))]
    assert others == [first, first]
    assert len(set(first[0])) == 3


def test_calls_can_start_a_pools_threads_at_the_same_time(lab, program):
    server = lab.server(
        program(f"{HEAD}def run(_): return ThreadPoolExecutor().submit(int).result()")
    )
    with lab.at_once():
        calls = [server.start("run") for _ in range(4)]
    assert [call.value for call in calls] == [0] * 4


def test_a_background_thread_runs_while_the_lab_waits(lab, run):
    run("later(30, redis.set, 'k', 'v')")
    lab.wait(29)
    assert lab.stored() == []
    lab.wait(2)
    assert [key.name for key in lab.stored()] == [b"k"]


HEARTBEAT = """
def beat():
    while True:
        time.sleep(0.1)
        redis.set('alive', 1, px=110)
threading.Thread(target=beat).start()
"""


def test_a_heartbeat_is_not_delayed_like_a_request_that_polls(lab, run):
    run(HEARTBEAT)
    lab.wait(0.05)
    for _ in range(300):
        lab.wait(0.1)
        assert [key.name for key in lab.stored()] == [b"alive"]
    assert not lab.timers.late


def test_the_lab_notes_the_first_timer_that_a_long_wait_leaves_out(lab, run):
    run(HEARTBEAT)
    lab.wait(3600)
    assert [round(due, 2) for due in lab.timers.late] == [10.1]
    lab.reset()
    assert not lab.timers.late


def test_the_timers_of_one_server_do_not_make_those_of_another_late(lab, run):
    run(HEARTBEAT)
    run(HEARTBEAT)
    lab.wait(9)
    assert not lab.timers.late


def test_the_lab_notes_a_timer_that_was_due_during_a_request_on_another_server(lab, run):
    run(HEARTBEAT)
    run("time.sleep(1)")
    lab.timers.note_late()
    assert [round(due, 2) for due in lab.timers.late] == [0.1]


@pytest.mark.parametrize(
    ("define", "sleep"), [("def", "time.sleep(0)"), ("async def", "await asyncio.sleep(-1)")]
)
def test_empty_sleeps_are_stopped_by_their_number_and_not_by_their_time(run, define, sleep):
    assert run(f"for _ in range(10_000): {sleep}", define) == (None, 0)
    with pytest.raises(Runaway, match=r"line 10: .* slept for 0 s more than 10,000 times"):
        run(f"for _ in range(10_001): {sleep}", define)


def test_a_late_timer_has_fired_when_the_wait_is_over(lab, run):
    run(HEARTBEAT)
    lab.wait(3600)
    assert [key.name for key in lab.stored()] == [b"alive"]


def test_a_loop_that_makes_up_for_skipped_timers_is_not_taken_for_an_endless_request(lab, run):
    run(
        "def tick():\n"
        "    due = time.monotonic()\n"
        "    while due := due + 1:\n"
        "        time.sleep(max(0, due - time.monotonic()))\n"
        "        redis.get('settings')\n"
        "threading.Thread(target=tick).start()"
    )
    lab.wait(600.5)
    assert round(lab.now, 1) == 600.5  # its 500 late commands are not delayed like polls
    with pytest.raises(CatchingUp, match=r"skipped its timers \(mine\.py, line 14"):
        lab.wait(3600)


@pytest.mark.parametrize(
    ("define", "body"),
    [
        ("def", "queue.Queue().get()"),
        ("def", "later(1, threading.Event().wait).join()"),
        ("async def", "lock = asyncio.Lock(); await lock.acquire(); await lock.acquire()"),
    ],
)
def test_a_deadlock_names_its_line(run, define, body):
    with pytest.raises(Unanswered, match=r"mine\.py, line 10: deadlock"):
        run(body, define)


def test_a_stock_fastapi_route_runs_in_its_worker_threads(lab, program):
    pytest.importorskip("fastapi")
    server = lab.server(
        program("""
            import fastapi, httpx, redis
            app, counts = fastapi.FastAPI(), redis.Redis("127.0.0.1", 1)

            @app.get("/")
            def route(): return counts.incr("k")

            async def get(_):
                async with httpx.AsyncClient(transport=httpx.ASGITransport(app)) as client:
                    return (await client.get("http://app/")).json()
        """)
    )
    first, second = server.start("get"), server.start("get")
    second.advance()
    first.advance()
    assert (first.value, second.value) == (2, 1)

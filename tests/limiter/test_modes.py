"""Enforcing, dark launch and off, for every layer."""

import asyncio
from contextlib import AsyncExitStack
from types import SimpleNamespace

import pytest

from ratetraps.lab.redis.backends import local_redis
from ratetraps.limiter import (
    AsyncConcurrencyLimiter,
    AsyncFleetShedder,
    AsyncLimiter,
    ConcurrencyLimiter,
    FleetShedder,
    LeakyBucket,
    Limiter,
    Mode,
    Priority,
    TokenBucket,
    WorkerShedder,
    workers,
)

# Each has room for two requests, when none of them ends.
REMOTE = {
    Limiter: (TokenBucket(2, 86400),),
    AsyncLimiter: (TokenBucket(2, 86400),),
    ConcurrencyLimiter: (2, 3600),
    AsyncConcurrencyLimiter: (2, 3600),
    FleetShedder: (3, 0.2, 3600),
    AsyncFleetShedder: (3, 0.2, 3600),
}
every_layer = pytest.mark.parametrize("kind", [*REMOTE, WorkerShedder])
every_remote_layer = pytest.mark.parametrize("kind", REMOTE)


@pytest.fixture
def start(kind, url, monkeypatch):
    """Gives a layer, and a function that begins some requests and gives their decisions."""
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(workers, "time", clock)
    monkeypatch.setattr(workers, "random", SimpleNamespace(random=lambda: 0.5))
    stack = AsyncExitStack()

    async def enter(manager):
        if hasattr(manager, "__aenter__"):
            return await stack.enter_async_context(manager)
        return stack.enter_context(manager)

    async def begin(layer):
        if kind is WorkerShedder:
            decision = await enter(layer.slot(Priority.TEST))
            clock.now += 30  # so the third request comes well after the grace
            return decision
        if hasattr(layer, "hit"):
            return await layer.hit("ana") if kind is AsyncLimiter else layer.hit("ana")
        return await enter(layer.slot() if "Fleet" in kind.__name__ else layer.slot("ana"))

    def start(url=url, **options):
        if kind is WorkerShedder:
            layer = WorkerShedder(1, **options)
        else:
            layer = runner.run(enter(kind(url, *REMOTE[kind], timeout=60, **options)))
        return layer, lambda count: [runner.run(begin(layer)) for _ in range(count)]

    with asyncio.Runner() as runner:
        yield start
        runner.run(stack.aclose())


def allowed(decisions):
    return [decision.allowed for decision in decisions]


TWO_OF_FIVE = [True, True, False, False, False]


@every_layer
def test_enforcing_counts_its_refusals_and_tells_the_hook_everything(start, caplog):
    heard = []
    layer, ask = start(name="mine", on_decision=lambda name, _, d: heard.append((name, d)))
    decisions = ask(5)
    assert allowed(decisions) == TWO_OF_FIVE
    assert heard == [("mine", decision) for decision in decisions]
    assert (layer.counts, caplog.messages) == ({"refused": 3}, [])


@every_layer
def test_dark_launch_allows_all_and_reports_exactly_what_enforcing_refuses(start, caplog):
    heard = []
    layer, ask = start(mode="dark", on_decision=lambda *call: heard.append(call[2]))
    decisions = ask(5)
    assert all(d.allowed and d.dark for d in decisions)
    assert [not d.would_refuse for d in decisions] == TWO_OF_FIVE
    assert (layer.counts, heard) == ({"would_refuse": 3}, decisions)
    assert [record.name for record in caplog.records] == ["ratetraps.limiter.dark"]
    assert caplog.messages[0].startswith(f"{layer.name} would refuse")


def test_dark_launch_logs_one_short_line_a_minute_however_long_the_user(url, clock, caplog):
    with Limiter(url, TokenBucket(1, 86400), mode="dark", timeout=60) as limiter:
        for _ in range(80):
            limiter.hit("ana\n" * 10_000)
            clock.wait(1)
    first, second = caplog.messages
    assert (len(first) < 200, "\n" in first, "60 since" in second) == (True, False, True)
    assert limiter.counts == {"would_refuse": 79}


def test_dark_launch_makes_nobody_wait(url):
    with Limiter(url, LeakyBucket(1, 3600, queue=5), mode="dark", timeout=60) as limiter:
        assert [limiter.hit("ana").wait for _ in range(3)] == [0, 0, 0]


@every_layer
def test_off_touches_nothing(start, admin, caplog):
    heard, before = [], admin.info()["total_connections_received"]
    layer, ask = start(mode="off", on_decision=lambda *call: heard.append(call))
    assert all(ask(5))
    assert (heard, layer.counts, caplog.messages) == ([], {}, [])
    assert admin.info()["total_connections_received"] == before


@every_layer
@pytest.mark.parametrize("by", ["assignment", "function"])
def test_the_switch_works_while_requests_run(start, by):
    flag = SimpleNamespace(mode="enforce")
    layer, ask = start(mode=lambda: flag.mode)
    ask(2)
    found = []
    for mode in ["enforce", "off", "dark", "enforce"]:
        (flag if by == "function" else layer).mode = mode
        found += [(d.allowed, d.would_refuse) for d in ask(1)]
    assert found == [(False, False), (True, False), (True, True), (False, False)]


@every_remote_layer
def test_the_switch_works_with_redis_down(start):
    with local_redis() as port:
        layer, ask = start(f"redis://127.0.0.1:{port}", fail_open=False)
        assert all(ask(1))
    found = []
    for layer.mode in ["enforce", "off", "dark", "enforce"]:
        found += allowed(ask(1))
    assert found == [False, True, True, False]
    assert layer.counts == {"refused": 2, "would_refuse": 1, "without_redis": 3}


def test_a_slot_is_released_though_its_layer_was_switched_off_meanwhile(url, admin):
    with ConcurrencyLimiter(url, 1, timeout=60) as limiter, limiter.slot("ana"):
        limiter.mode = "off"
    assert admin.keys() == []


@every_layer
def test_a_failing_hook_and_flag_break_nothing_and_each_warns_once(start, caplog):
    _, ask = start(mode=lambda: 1 / 0, on_decision=lambda *_: 1 / 0)
    assert allowed(ask(5)) == TWO_OF_FIVE
    flag, hook = caplog.messages
    assert "cannot read its mode" in flag
    assert "on_decision failed" in hook


@pytest.mark.parametrize("nonsense", ["", "of", None, False])
def test_a_flag_that_turns_to_nonsense_leaves_the_mode_as_it_was(nonsense):
    layer = WorkerShedder(1, mode=iter(["off", nonsense]).__next__)
    assert [layer.mode for _ in range(3)] == [Mode.OFF] * 3


def test_a_broken_flag_does_not_switch_on_a_layer_that_was_off():
    layer = WorkerShedder(1, mode="off")
    layer.mode = lambda: 1 / 0
    assert layer.mode is Mode.OFF


def test_a_misspelt_mode_is_refused_and_changes_nothing():
    layer = WorkerShedder(1, mode="dark")
    with pytest.raises(ValueError, match="'of'"):
        layer.mode = "of"
    assert layer.mode is Mode.DARK


@pytest.mark.parametrize("option", ["mode", "on_decision"])
def test_an_async_flag_or_hook_is_refused_rather_than_ignored(option):
    async def function(*_):
        return "off"

    with pytest.raises(TypeError, match="cannot be async"):
        WorkerShedder(1, **{option: function})

"""Each fault in docs/published-limiters.md is found by the audit, and is there without the lab."""

import runpy
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import time_machine
from redis import Redis
from redis.exceptions import ClusterCrossSlotError, NoScriptError

from ratetraps.lab.redis.backends import free_port, local_redis
from support import ROOT, needs_redis

TOOL = runpy.run_path(str(ROOT / "tools/audit_published.py"))
ADAPTERS = {path.stem: path for path in TOOL["ADAPTERS"]}
FAULTS = [(name, promise) for name, found in TOOL["FAULTS"].items() for promise in sorted(found)]
MODULES = {"limits": "limits", "pyrate": "pyrate_limiter", "throttled": "throttled"}
MINUTE = 1_800_000_000  # the start of one


def adapter(name):
    if module := MODULES.get(name.partition("_")[0]):
        pytest.importorskip(module)
    return ADAPTERS[name]


@pytest.mark.slow
@pytest.mark.parametrize("name", ADAPTERS)
def test_each_adapter_loads_and_counts(lab, request, name):
    if adapter(name).suffix == ".mjs":
        request.getfixturevalue("node_examples")
    [found] = TOOL["audit_of"](adapter(name)).run(lab, replay="basics:0")
    assert found.verdict == "kept", found.detail


@pytest.mark.slow
@pytest.mark.parametrize(("name", "promise"), FAULTS)
def test_the_audit_finds_each_fault(lab, request, name, promise):
    if adapter(name).suffix == ".mjs":
        request.getfixturevalue("node_examples")
    [found] = TOOL["audit_of"](adapter(name)).run(lab, replay=promise)
    assert found.verdict == "broken", found.detail
    # Any exception breaks a promise, but of these faults only those of `restart` are exceptions.
    error = "SocketClosedUnexpectedlyError" if name == "express_app" else "NoScriptError"
    assert error in found.detail if promise == "restart" else "Error" not in found.detail


class Plain:
    """A Redis with no lab in front of it."""

    def __init__(self, port):
        self.url, self.redis = f"redis://127.0.0.1:{port}", Redis("127.0.0.1", port)

    def limiter(self, name, limit=10, period=60):
        """Gives a function that makes some requests, and counts those admitted."""
        module = runpy.run_path(str(adapter(name)))
        client = module["connect"](self.url) if "connect" in module else self.redis
        return lambda requests: sum(
            module["allow"](client, "ana", limit, period) for _ in range(requests)
        )


@pytest.fixture
def plain():
    with local_redis() as port:
        yield Plain(port)


@pytest.fixture
def clock():
    """This process's clock, stopped. Redis keeps its own."""
    with time_machine.travel(MINUTE, tick=False) as traveller:
        yield traveller


@needs_redis
class TestOnPlainRedis:
    def test_throttled_fixed_window_leaks_a_key_if_it_dies_before_expire(self, plain, monkeypatch):
        def die(*_):
            raise SystemExit

        ask = plain.limiter("throttled_fixed_window")
        monkeypatch.setattr(Redis, "expire", die)
        with pytest.raises(SystemExit):
            ask(1)
        assert [plain.redis.ttl(key) for key in plain.redis.scan_iter()] == [-1]

    def test_throttled_leaking_bucket_has_no_ttl_after_one_request(self, plain):
        plain.limiter("throttled_leaking_bucket")(1)
        assert [plain.redis.ttl(key) for key in plain.redis.scan_iter()] == [-1]

    @pytest.mark.parametrize("name", ["throttled_token_bucket", "throttled_leaking_bucket"])
    def test_throttled_buckets_drop_the_fraction_of_a_token(self, plain, name):
        hour = 3600  # for each token, so the time that the test takes earns nothing
        ask = plain.limiter(name, period=10 * hour)
        assert ask(11) == 10
        [key], admitted = plain.redis.keys(), 0
        for _ in range(20):  # each turn earns a token and a half
            plain.redis.hincrby(key, "last_refreshed", -hour * 3 // 2)
            admitted += ask(2)
        assert admitted == 20

    @pytest.mark.parametrize("name", ["throttled_token_bucket", "throttled_leaking_bucket"])
    def test_throttled_buckets_earn_a_whole_second_at_once(self, plain, name):
        ask = plain.limiter(name, limit=3, period=1)
        while ask(1):
            pass
        while not ask(1):  # until Redis's clock reaches the next second
            pass
        assert ask(2) == 2

    def test_throttled_leaking_bucket_keeps_its_level_when_the_limit_is_lowered(self, plain):
        hour = 3600
        assert plain.limiter("throttled_leaking_bucket", limit=60, period=hour)(60) == 60
        [key] = plain.redis.keys()
        plain.redis.hincrby(key, "last_refreshed", -hour * 3 // 2)  # a period and a half pass
        assert plain.redis.ttl(key) > hour * 3 // 2
        assert plain.limiter("throttled_leaking_bucket", limit=10, period=hour)(1) == 0

    def test_limits_counter_takes_a_key_in_its_last_millisecond_for_a_new_one(self, plain):
        ask = plain.limiter("limits_sliding_window_counter", limit=2)
        ask(1)
        [key] = plain.redis.keys()

        def admitted(milliseconds_left):
            plain.redis.set(key, 2, px=milliseconds_left)
            return ask(1)

        assert admitted(5000)
        # A plain Redis cannot be stopped on that millisecond, so many requests are aimed at it.
        assert not all(admitted(1) for _ in range(5000))

    @pytest.mark.parametrize("name", [name for name in ADAPTERS if name.startswith("pyrate")])
    def test_pyrate_refuses_a_thread_while_another_is_in_redis(self, plain, monkeypatch, name):
        ask, execute = plain.limiter(name), Redis.execute_command
        assert ask(1) == 1
        inside, go_on = threading.Event(), threading.Event()

        def held(*args, **options):
            if threading.current_thread() is not threading.main_thread():
                inside.set()
                go_on.wait()
            return execute(*args, **options)

        monkeypatch.setattr(Redis, "execute_command", held)
        with time_machine.travel(time.time(), tick=False), ThreadPoolExecutor() as pool:
            ask(1)  # any clean-up that is due happens here, outside the limiter's lock
            first = pool.submit(ask, 1)
            inside.wait()
            second = ask(1)
            go_on.set()
            assert (first.result(), second, ask(1)) == (1, 0, 1)

    def test_throttled_sliding_window_is_refused_by_a_cluster(self, tmp_path, clock):
        options = ["--cluster-enabled", "yes", "--cluster-config-file", str(tmp_path / "nodes")]
        with local_redis(*options, "--cluster-port", str(free_port())) as port:
            node = Plain(port)
            node.redis.execute_command("CLUSTER ADDSLOTSRANGE", 0, 16383)
            ask = node.limiter("throttled_sliding_window")
            with pytest.raises(pytest.importorskip("throttled.exceptions").BaseThrottledError) as e:
                ask(1)
        assert isinstance(e.value.__cause__, ClusterCrossSlotError)

    @pytest.mark.parametrize(
        ("name", "admitted"),
        [
            ("limits_moving_window", 20),
            ("throttled_fixed_window", 20),
            ("throttled_sliding_window", 15),
        ],
    )
    def test_a_clock_that_is_ahead_gets_more(self, plain, clock, name, admitted):
        ask = plain.limiter(name)
        first = ask(11)
        clock.shift(90)
        assert first + ask(11) == admitted

    @pytest.mark.parametrize("name", ["pyrate_sliding_window_log", "pyrate_fixed_window"])
    def test_pyrate_keeps_raising_after_script_flush(self, plain, name):
        ask = plain.limiter(name)
        ask(1)
        plain.redis.script_flush()
        for _ in range(3):
            with pytest.raises(NoScriptError):
                ask(1)

    @pytest.mark.parametrize(("start", "again"), [(0, 10), (0.002, 0)])
    def test_pyrate_fixed_window_forgets_its_first_millisecond(self, plain, clock, start, again):
        ask = plain.limiter("pyrate_fixed_window")
        clock.shift(start)
        assert ask(11) == 10
        clock.shift(10)
        assert ask(11) == again

    @pytest.mark.parametrize("name", ["pyrate_sliding_window_log", "pyrate_fixed_window"])
    def test_pyrate_admits_a_request_that_was_overtaken(self, plain, clock, name):
        a, b = plain.limiter(name, limit=1), plain.limiter(name, limit=1)
        clock.move_to(MINUTE + 5.002)
        assert b(2) == 1
        clock.move_to(MINUTE + 5)  # when A read the time, before B got to Redis
        assert a(1) == 1

"""Each fault in docs/published-limiters.md is found by the audit, and is there without the lab."""

import runpy

import pytest
import time_machine
from redis import Redis
from redis.exceptions import ClusterCrossSlotError, NoScriptError

from ratetraps.course.audit import Audit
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


@pytest.mark.parametrize("name", ADAPTERS)
def test_each_adapter_loads_and_counts(lab, request, name):
    if adapter(name).suffix == ".mjs":
        request.getfixturevalue("node_examples")
    [found] = Audit(adapter(name)).run(lab, replay="basics")
    assert found.verdict == "kept", found.detail


@pytest.mark.parametrize(("name", "promise"), FAULTS)
def test_the_audit_finds_each_fault(lab, name, promise):
    [found] = Audit(adapter(name)).run(lab, replay=promise)
    assert found.verdict == "broken", found.detail
    # Any exception breaks a promise, but only one of these faults is an exception.
    assert "NoScriptError" in found.detail if promise == "restart" else "Error" not in found.detail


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

"""What the limiter does when Redis fails."""

import logging
import math
import select
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from types import SimpleNamespace

import pytest
import redis
from redis import Redis

from limiters import DAY, PATIENT, admits, admitted, at_once, both, opened, until
from ratetraps.lab.redis.backends import local_redis
from ratetraps.limiter import Limiter, TokenBucket, node, scripts
from support import needs_redis

pytestmark = needs_redis


def outcome(limiter):
    decision = limiter.hit("ana")
    by = "in memory" if decision.without_redis else "by Redis"
    return f"admitted {by}" if decision else f"refused {by}"


# Without Redis


@both
def test_it_starts_without_redis_and_admits_each_user_their_limit_but_no_flood(kind, nowhere):
    with opened(kind, nowhere) as limiter:
        for user in "ana", "ben":
            decisions = at_once(limiter, [user] * 200)
            assert all(decision.without_redis for decision in decisions)
            assert sum(map(bool, decisions)) == 3


@both
def test_failing_closed_refuses_and_says_when_to_come_back(kind, nowhere):
    with opened(kind, nowhere, fail_open=False) as limiter:
        decisions = [limiter.hit("ana") for _ in range(5)]
    assert {(d.allowed, d.without_redis, d.retry_after) for d in decisions} == {(False, True, 1)}


@both
def test_the_hook_sees_every_decision_made_without_redis(kind, nowhere):
    seen = []
    with opened(kind, nowhere, on_decision=lambda *args: seen.append(args)) as limiter:
        decisions = [limiter.hit("ana") for _ in range(5)]
    assert seen == [("rate", "ana", decision) for decision in decisions]
    assert all(decision.without_redis for decision in decisions)


@both
def test_the_warning_names_the_address_and_the_cause_but_no_password(kind, nowhere, caplog):
    with opened(kind, nowhere) as limiter:
        limiter.hit("ana")
    [warning] = caplog.messages
    assert nowhere.partition("@")[2] in warning
    assert "ConnectionError" in warning
    assert "secret" not in warning


@both
def test_a_host_name_that_cannot_be_encoded_fails_open(kind):
    with opened(kind, "redis://two..dots") as limiter:  # it fails before any look-up
        assert limiter.hit("ana").without_redis


# The pause and the warnings


@both
def test_a_charge_that_times_out_may_have_been_counted(kind, network, url):
    with opened(kind, network.url, timeout=0.05) as limiter:
        until(lambda: not limiter.hit("ben").without_redis)
        network.fault = "no replies"
        assert limiter.hit("ana").without_redis
    with opened(kind, url) as limiter:
        until(lambda: limiter.peek("ana").remaining == 2)


@both
def test_requests_that_time_out_together_cause_no_pause_and_no_flood(kind, network, clock):
    with opened(kind, network.url, timeout=0.02) as limiter:
        until(lambda: outcome(limiter) == "refused by Redis")
        network.fault = "silence"
        decisions = at_once(limiter, ["ana"] * 50, threads=50)
        assert all(decision.without_redis for decision in decisions)
        assert not any(decisions)
        network.fault = None
        until(lambda: not limiter.hit("ana").without_redis)  # though the clock stands still


@both
def test_it_leaves_redis_alone_for_as_long_as_it_has_failed_and_at_most_a_second(
    kind, network, clock
):
    network.fault, asked = "hang up", []
    with opened(kind, network.url) as limiter:
        for eighth in range(34):
            before = network.connections
            assert limiter.hit("ana").without_redis
            asked += [eighth / 8] * (network.connections - before)
            clock.wait(1 / 8)
        assert asked == [0, 0.125, 0.25, 0.5, 1, 2, 3, 4]
        network.fault = None
        clock.wait(0.75)
        assert admits(limiter) == 3


@both
def test_a_full_redis_is_asked_again_at_once(kind, url, admin):
    with opened(kind, url) as limiter:
        admin.config_set("maxmemory", 1)
        try:
            outcomes = [outcome(limiter) for _ in range(5)]
            assert outcomes == ["admitted in memory"] * 3 + ["refused in memory"] * 2
        finally:
            admin.config_set("maxmemory", 0)
        assert admits(limiter) == 3


@both
def test_an_outage_warns_once_a_minute_with_its_cause_and_a_count(kind, nowhere, clock, caplog):
    with opened(kind, nowhere) as limiter:
        for pause in [0] * 20 + [59.5, 0.6]:  # Redis is not asked the last time
            clock.wait(pause)
            limiter.hit("ana")
    _, second = caplog.messages
    assert "ConnectionError" in second
    assert "21 since" in second


@both
def test_error_replies_do_not_silence_the_warning_of_an_outage(kind, network, admin, caplog):
    admin.hset("{rt:ana}l3/86400", "not", "ours")
    with opened(kind, network.url) as limiter:
        for network.fault in (None, "hang up"):
            limiter.hit("ana")
    first, second = caplog.messages
    assert "WRONGTYPE" in first
    assert "ConnectionError" in second


@both
def test_a_warning_is_logged_in_the_callers_thread(kind, nowhere, caplog):
    """A log handler may itself use a limiter, and would deadlock the thread that sends."""
    with opened(kind, nowhere) as limiter:
        limiter.hit("ana")
    assert [(r.levelno, r.thread) for r in caplog.records] == [
        (logging.WARNING, threading.get_ident())
    ]


@both
def test_a_request_does_not_wait_out_a_slow_connection_and_does_not_end_it(kind, url):
    class Slow(redis.CredentialProvider):
        calls, ready = 0, threading.Event()

        def get_credentials(self):
            self.calls += 1
            assert self.ready.wait(PATIENT)
            return "default", "any"

    with opened(kind, url, timeout=0.25, credential_provider=(slow := Slow())) as limiter:
        assert all(d.without_redis for d in at_once(limiter, ["ana"] * 50, threads=50))
        assert slow.calls == 1
        slow.ready.set()
        until(lambda: not limiter.hit("ana").without_redis)


def test_a_reply_that_came_while_this_process_was_held_up_is_used(url, monkeypatch):
    """Over TLS or under gevent, a busy process can time out though the reply has come."""
    receive, timeouts = socket.socket.recv_into, []

    def time_out_when_the_reply_is_here(self, buffer):
        if not self.gettimeout():
            return receive(self, buffer)
        assert select.select([self], [], [], PATIENT)[0]
        timeouts.append(self)
        raise TimeoutError

    with opened(Limiter, url) as limiter:
        limiter.hit("ben")
        monkeypatch.setattr(socket.socket, "recv_into", time_out_when_the_reply_is_here)
        assert (admits(limiter), len(timeouts)) == (3, 5)


class BusyProcess(redis.CredentialProvider):
    """Stands for a process in which each wait of a request ends a second late, and which needs 50
    such waits to connect."""

    def __init__(self, monkeypatch):
        self._readings, self._has_had_time = count(), threading.Event()
        monkeypatch.setattr(node, "time", self)

    def monotonic(self):
        if (reading := next(self._readings)) > 100:
            self._has_had_time.set()
        return reading

    def get_credentials(self):
        assert self._has_had_time.wait(PATIENT)
        return "default", "any"


@both
def test_a_busy_process_waits_for_its_connection_to_a_healthy_redis(kind, url, monkeypatch):
    busy = BusyProcess(monkeypatch)
    monkeypatch.setattr(node, "_MAX_LATE_SLICES", math.inf)  # or load on the machine could end it
    with opened(kind, url, timeout=0.1, credential_provider=busy) as limiter:
        monkeypatch.setattr(socket.socket, "settimeout", patient_sockets)
        assert outcome(limiter) == "admitted by Redis"


def patient_sockets(self, timeout, settimeout=socket.socket.settimeout):
    settimeout(self, timeout and PATIENT)


def test_a_busy_process_does_not_wait_longer_for_a_redis_that_has_failed(url, monkeypatch):
    busy = BusyProcess(monkeypatch)
    answers = iter([lambda: 1 / 0, busy.get_credentials])  # the first connection fails
    provider = SimpleNamespace(get_credentials=lambda: next(answers)())
    with opened(Limiter, url, timeout=0.1, credential_provider=provider) as limiter:
        assert [limiter.hit("ana").without_redis for _ in range(2)] == [True, True]


# Never twice


@both
@pytest.mark.parametrize("loss", ["hang up", "silence", "garbage"])
def test_a_charge_whose_reply_is_lost_is_not_sent_again(kind, loss):
    def swallow(listener):
        with listener.accept()[0] as connection:
            connection.settimeout(PATIENT)
            heard = connection.recv(65536)
            if loss == "garbage":
                connection.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")
            while loss != "hang up" and (more := connection.recv(65536)):
                heard += more
            return heard

    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
        listener.settimeout(PATIENT)
        heard = pool.submit(swallow, listener)
        url = f"redis://127.0.0.1:{listener.getsockname()[1]}"
        with opened(kind, url, timeout=0.5 if loss == "silence" else PATIENT) as limiter:
            assert limiter.hit("ana").without_redis
        assert heard.result().count(b"EVAL") == 1
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


@both
def test_forgotten_scripts_are_reloaded_and_charge_once(kind, url, admin):
    with opened(kind, url) as limiter:
        left = [(admin.script_flush(), limiter.hit("ana").remaining)[1] for _ in range(3)]
        assert (left, admits(limiter)) == ([2, 1, 0], 0)


# Trouble that is no outage


@both
def test_a_connection_that_redis_closed_while_idle_is_replaced_unnoticed(kind, url, admin):
    with opened(kind, url) as limiter:
        decisions = []
        for _ in range(5):
            decisions.append(limiter.hit("ana"))
            admin.client_kill_filter(_type="normal", skipme=True)
    assert admitted(decisions) == 3


@both
@pytest.mark.parametrize("fail_open", [True, False])
def test_a_connection_that_a_nat_forgot_is_replaced_unnoticed(kind, network, clock, fail_open):
    with opened(kind, network.url, timeout=1, fail_open=fail_open) as limiter:
        limiter.check()
        limiter.hit("ana")
        network.forget()
        clock.wait(600)
        assert admits(limiter) == 2
        assert network.connections == 2


def test_only_a_connection_that_has_been_idle_costs_a_ping(url, admin, clock):
    def pings():
        return admin.info("commandstats").get("cmdstat_ping", {"calls": 0})["calls"]

    with opened(Limiter, url) as limiter:
        before, extra = pings(), []
        for pause in 0, 4, 4, 6, 0:
            clock.wait(pause)
            limiter.hit("ana")
            extra.append(pings() - before)
    assert extra == [0, 0, 0, 1, 1]


@both
@pytest.mark.parametrize("error", [b"LOADING", b"NOAUTH"])
def test_a_redis_that_cannot_serve_anyone_is_hung_up_on(kind, url, admin, monkeypatch, error):
    failing = b"return redis.error_reply('%b for now')" % error
    with opened(kind, url) as limiter:
        limiter.hit("ana")
        before = admin.info()["total_connections_received"]
        with monkeypatch.context() as patch:
            admin.script_flush()
            patch.setitem(scripts.SOURCES, scripts.ONE_RULE["sliding_log"], failing)
            assert limiter.hit("ana").without_redis
        assert admits(limiter) == 2
    assert admin.info()["total_connections_received"] == before + 1


@both
def test_one_users_bad_key_leaves_the_others_limited(kind, url, admin, caplog):
    with opened(kind, url, TokenBucket(3, DAY)) as limiter:
        limiter.hit("bad")
        [key] = admin.keys()
        admin.pipeline().delete(key).hset(key, "not", "ours").execute()
        assert all(limiter.hit("bad").without_redis for _ in range(10))
        assert admits(limiter) == 3
    [warning] = caplog.messages
    assert "WRONGTYPE" in warning


@both
def test_a_demoted_primary_is_hung_up_on(kind, nowhere):
    with local_redis() as port, Redis("127.0.0.1", port) as admin:
        with opened(kind, f"redis://127.0.0.1:{port}") as limiter:
            limiter.hit("ana")
            admin.replicaof("127.0.0.1", nowhere.rpartition(":")[2])
            assert limiter.hit("ana").without_redis
            admin.replicaof("NO", "ONE")
            before = admin.info()["total_connections_received"]
            assert admits(limiter) == 2
        assert admin.info()["total_connections_received"] == before + 1

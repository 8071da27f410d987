"""A primary, its replica and a real Sentinel, each with a password."""

import os
import shutil
import signal
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from limiters import DAY, PATIENT, admits, both, flags, opened, until
from ratetraps.lab.redis.backends import free_port, local_redis
from ratetraps.lab.supervised import SupervisedProcess
from ratetraps.limiter import AsyncLimiter, ConcurrencyLimiter, Limiter
from support import needs_redis

pytestmark = [needs_redis, pytest.mark.slow]

URL = "redis://:hunter2@MyService/3"
CONFIG = """
bind 127.0.0.1
port {port}
logfile /dev/null
requirepass hunter3
sentinel monitor MyService 127.0.0.1 {primary} 1
sentinel auth-pass MyService hunter2
sentinel down-after-milliseconds MyService 60000
sentinel failover-timeout MyService 3000
"""


def client(port, db=0):
    """Sentinel drops a server's clients when it changes that server's role, so this reconnects."""
    reconnects = {"retry": Retry(NoBackoff(), 2), "retry_on_error": [redis.ConnectionError]}
    return redis.Redis("127.0.0.1", port, db, "hunter2", **reconnects)


@pytest.fixture
def service(tmp_path):
    def start(*options):
        settings = {"requirepass": "hunter2", "masterauth": "hunter2", "dir": tmp_path}
        settings["repl-diskless-sync-delay"] = 0
        port = stack.enter_context(local_redis(*flags(settings), *options))
        return port, stack.enter_context(client(port))

    def knows_the_replica():
        try:
            return [r["master-link-status"] for r in sentinel.sentinel_slaves("MyService")] == [
                "ok"
            ]
        except redis.ConnectionError:
            return False

    with ExitStack() as stack:
        first, primary = start()
        _, replica = start("--replicaof", "127.0.0.1", str(first))
        until(lambda: replica.info()["master_link_status"] == "up")
        port, config = free_port(), tmp_path / "sentinel.conf"
        config.write_text(CONFIG.format(port=port, primary=first))
        server = shutil.which("redis-server") or shutil.which("valkey-server")
        stack.callback(SupervisedProcess([server, str(config), "--sentinel"]).stop)
        sentinel = redis.Redis("127.0.0.1", port, password="hunter3", protocol=2)
        stack.enter_context(sentinel)
        until(knows_the_replica)
        url = f"redis://:hunter3@127.0.0.1:{port}"
        yield SimpleNamespace(primary=primary, replica=replica, sentinel=sentinel, url=url)


@pytest.mark.parametrize("cause", ["a crash", "an operator"])
def test_limiting_resumes_with_its_counts_after_a_failover(service, nowhere, cause, caplog):
    primary, replica = service.primary, service.replica
    with ExitStack() as stack:
        limiters = [
            stack.enter_context(opened(kind, URL, sentinels=[nowhere, service.url]))
            for kind in (Limiter, AsyncLimiter)
        ]
        assert [admits(limiter) for limiter in limiters] == [3, 0]
        until(lambda: replica.info("keyspace").get("db3"))
        until(lambda: replica.info()["slave_repl_offset"] == primary.info()["master_repl_offset"])

        if cause == "a crash":
            os.kill(primary.info()["process_id"], signal.SIGKILL)
            for limiter in limiters:
                until(lambda limiter=limiter: limiter.hit("ana").without_redis)
                assert sum(limiter.hit("ben").allowed for _ in range(5)) == 3
            service.sentinel.sentinel_set("MyService", "down-after-milliseconds", 1000)
        else:
            service.sentinel.execute_command("SENTINEL", "FAILOVER", "MyService")
            until(lambda: primary.info()["role"] == "slave")
        until(lambda: replica.info()["role"] == "master")

        for limiter in limiters:
            until(lambda limiter=limiter: not limiter.hit("probe").without_redis)
            assert (admits(limiter), admits(limiter, repr(limiter))) == (0, 3)
    assert "hunter" not in caplog.text


def test_after_a_planned_failover_it_leaves_a_primary_that_still_accepts_writes(service):
    with opened(Limiter, URL, sentinels=[service.url]) as limiter:
        limiter.hit("before")
        # Sentinel cannot demote it now, so only the limiter's own questions can show the switch.
        service.primary.execute_command("ACL", "SETUSER", "default", "-slaveof", "-replicaof")
        service.sentinel.execute_command("SENTINEL", "FAILOVER", "MyService")
        until(lambda: service.replica.info()["role"] == "master")
        with client(service.replica.info()["tcp_port"], db=3) as new:
            until(lambda: limiter.hit("probe") is not None and new.keys("*probe*"))
        assert (admits(limiter), service.primary.info()["role"]) == (3, "master")


def test_a_failover_forgets_the_charges_that_the_replica_had_not_received(service):
    with opened(Limiter, URL, sentinels=[service.url]) as limiter:
        service.replica.config_set("masterauth", "wrong")
        service.primary.client_kill_filter(_type="slave")
        assert admits(limiter) == 3
        service.sentinel.execute_command("SENTINEL", "FAILOVER", "MyService")
        until(lambda: (d := limiter.peek("ana")).remaining == 3 and not d.without_redis)


def test_a_slot_whose_release_a_failover_forgot_stays_taken_until_its_lease_ends(service):
    def is_refused_by_redis():
        with slots.slot("ana") as slot:
            return not slot and not slot.without_redis

    with ConcurrencyLimiter(URL, 1, DAY, timeout=PATIENT, sentinels=[service.url]) as slots:
        with slots.slot("ana"):
            until(lambda: service.replica.info("keyspace").get("db3"))
            service.replica.config_set("masterauth", "wrong")
            service.primary.client_kill_filter(_type="slave")
        assert not is_refused_by_redis()
        service.sentinel.execute_command("SENTINEL", "FAILOVER", "MyService")
        until(is_refused_by_redis)
    assert service.replica.info("keyspace")["db3"]["expires"] > 0


@both
def test_with_no_sentinel_it_fails_open_and_check_raises(kind, nowhere, caplog):
    with opened(kind, URL, sentinels=[nowhere]) as limiter:
        assert limiter.hit("ana").without_redis
        with pytest.raises(redis.ConnectionError, match="no Sentinel"):
            limiter.check()
    [warning] = caplog.messages
    assert ("MyService" in warning, "secret" in warning) == (True, False)

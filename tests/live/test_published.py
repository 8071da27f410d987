"""What docs/published-limiters.md says of Rack::Attack and of Symfony's RateLimiter. The live audit
finds each fault, and each is confirmed on a plain Redis, with no lab."""

import shutil
import socket
from contextlib import contextmanager, nullcontext
from http.client import HTTPConnection
from itertools import count
from pathlib import Path
from select import select
from socketserver import BaseRequestHandler, ThreadingTCPServer
from threading import Thread

import pytest
import redis

from ratetraps.lab.live.process import AppProcess
from ratetraps.lab.redis.backends import free_port, local_redis
from support import ROOT, needs_redis

pytestmark = [pytest.mark.slow, needs_redis]

APPS = ROOT / "examples/published/live"
RACK = pytest.param(
    f"puma -b tcp://127.0.0.1:$PORT {APPS}/rack_attack.ru",
    marks=pytest.mark.skipif(not shutil.which("puma"), reason="needs puma and Rack::Attack"),
    id="Rack::Attack",
)
# If a connection closes before phpredis starts to read, it connects again and waits for the reply
# there. It then fails in the same way, but only after the socket timeout, which is 60 s by default.
SYMFONY = pytest.param(
    f"php -d default_socket_timeout=5 -S 127.0.0.1:$PORT {APPS}/symfony.php",
    marks=pytest.mark.skipif(
        not Path("/usr/share/php/Symfony/Component/RateLimiter").is_dir(),
        reason="needs PHP and Symfony",
    ),
    id="Symfony",
)


@pytest.mark.parametrize("command", [RACK, SYMFONY])
def test_the_audit_finds_what_the_page_lists(live, command):
    verdicts, _ = live(f"PERIOD=3 {command}", limit=5, period=3, user_header=None)
    broken = {name for name, verdict in verdicts.items() if verdict.verdict == "broken"}
    keeps_its_connection = (
        {"failover"} if command.startswith("puma") else set()
    )  # PHP makes a new one
    assert broken == {"edge", "crash", "outage", "stall", "lost-reply", *keeps_its_connection}


@contextmanager
def losing_the_first_reply(redis_port):
    """A relay that drops its first connection when Redis replies. Gives its port."""
    replies = count()

    class Relay(BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", redis_port)) as upstream:
                while True:
                    source = select([self.request, upstream], [], [])[0][0]
                    data = source.recv(65536)
                    if not data or (source is upstream and next(replies) == 0):
                        return
                    (self.request if source is upstream else upstream).sendall(data)

    with ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
        Thread(target=relay.serve_forever).start()
        try:
            yield relay.server_address[1]
        finally:
            relay.shutdown()


@contextmanager
def on_plain_redis(command, between=nullcontext):
    """Gives a client of that Redis, and a function that makes one request."""
    with local_redis() as redis_port, between(redis_port) as port_for_the_app:
        port, url = free_port(), f"redis://127.0.0.1:{port_for_the_app}"
        app = AppProcess(command, {"PORT": str(port), "REDIS_URL": url, "PERIOD": "86400"}, print)

        def status(timeout=30):
            connection = HTTPConnection("127.0.0.1", port, timeout=timeout)
            connection.request("GET", "/")
            return connection.getresponse().status

        try:
            app.wait_until_listening(port)
            yield redis.Redis(port=redis_port), status
        finally:
            app.stop()


@pytest.mark.parametrize("command", [RACK, SYMFONY])
def test_it_counts_and_answers_500_when_redis_is_out_of_memory(command):
    with on_plain_redis(command) as (store, status):
        assert [status() for _ in range(6)] == [200] * 5 + [429]
        store.config_set("maxmemory", 1)
        assert status() == 500


@pytest.mark.parametrize("command", [RACK])
def test_rack_attack_sets_the_ttl_in_a_separate_command(command):
    with on_plain_redis(command) as (store, status):
        store.execute_command("ACL SETUSER default -expire")  # as if it had never arrived
        status()
        assert [store.ttl(key) for key in store.scan_iter()] == [-1]


@pytest.mark.parametrize("command", [SYMFONY])
def test_symfonys_lock_lasts_for_five_minutes_unless_it_is_released(command):
    with on_plain_redis(command) as (store, status):
        store.execute_command("ACL SETUSER default -zrem")  # as if the release had never arrived
        status()
        assert 290 < store.ttl("api-127.0.0.1") <= 300


@pytest.mark.parametrize("command", [RACK, SYMFONY])
def test_a_request_waits_while_redis_hangs(command):
    with on_plain_redis(command) as (store, status):
        status()
        store.client_pause(60_000)
        with pytest.raises(TimeoutError):
            status(timeout=1)


@pytest.mark.parametrize("command", [RACK])
def test_rack_attack_counts_twice_after_a_lost_reply(command):
    with on_plain_redis(command, losing_the_first_reply) as (store, status):
        assert (status(), store.mget(store.keys())) == (200, [b"2"])


@pytest.mark.parametrize("command", [SYMFONY])
def test_symfony_answers_500_after_a_lost_reply(command):
    with on_plain_redis(command, losing_the_first_reply) as (_, status):
        assert status() == 500


@pytest.mark.parametrize("command", [RACK])
def test_rack_attack_keeps_a_connection_that_answers_readonly(command):
    with on_plain_redis(command) as (store, status), local_redis() as new_primary:
        status()
        before = {client["id"] for client in store.client_list("normal")}
        store.replicaof("127.0.0.1", new_primary)
        assert [status(), status()] == [500, 500]
        assert {client["id"] for client in store.client_list("normal")} == before

"""Sentinels that hang, disagree or are out of date. They are stand-ins, and each Redis is real."""

import gc
import socketserver
import threading
from contextlib import ExitStack, suppress

import hiredis
import pytest
import redis

from limiters import DAY, PATIENT, admits, opened, until
from ratetraps.lab.redis.backends import local_redis
from ratetraps.limiter import Limiter, SlidingLog, sentinel

URL = "redis://service"


class Sentinel(socketserver.ThreadingTCPServer):
    """It names the primary at `port`. With no port, it hangs. `asked` counts its answers."""

    daemon_threads = True

    def __init__(self, port, epoch=0):
        super().__init__(("127.0.0.1", 0), None)
        self.port, self.epoch, self.asked = port, epoch, 0
        self.url = f"redis://127.0.0.1:{self.server_address[1]}"

    def finish_request(self, request, _):
        reader = hiredis.Reader()
        with suppress(OSError):
            while data := request.recv(1000):
                reader.feed(data)
                while (command := reader.gets()) and self.port:
                    is_state = command[1] == b"MASTER"
                    words = ("config-epoch", self.epoch) if is_state else ("127.0.0.1", self.port)
                    request.sendall(hiredis.pack_command(words))
                    self.asked += 1

    def wait_until_heard(self):
        """A whole answer from now on has been read when the next question comes."""
        enough = self.asked + 5
        until(lambda: self.asked >= enough)


@pytest.fixture
def start(monkeypatch):
    monkeypatch.setattr(sentinel, "_POLL_SECONDS", 0.01)
    monkeypatch.setattr(sentinel, "_SENTINEL_TIMEOUT", 10 * PATIENT)  # a hang must cost nothing
    with ExitStack() as stack:

        def start(*settings):
            server = stack.enter_context(Sentinel(*settings))
            threading.Thread(target=server.serve_forever, args=[0.01]).start()
            stack.callback(server.shutdown)
            return server

        yield start


@pytest.fixture
def second():
    with local_redis() as port, redis.Redis("127.0.0.1", port) as client:
        yield port, client


def test_a_hung_sentinel_delays_nothing(start, admin, redis_port):
    urls = [start(None).url, start(redis_port).url, start(None).url]
    with opened(Limiter, URL, sentinels=urls) as limiter:
        assert admits(limiter) == 3


def test_the_sentinel_that_knows_of_the_latest_failover_wins(start, admin, redis_port, second):
    sentinels = [start(redis_port) for _ in range(3)]
    with opened(Limiter, URL, sentinels=[each.url for each in sentinels]) as limiter:
        limiter.hit("before")
        sentinels[1].port, sentinels[1].epoch = second[0], 1
        sentinels[1].wait_until_heard()
        assert admits(limiter) == 3
    assert (admin.keys("*ana*"), len(second[1].keys("*ana*"))) == ([], 1)


def test_a_replica_that_a_sentinel_names_is_sent_no_charge(start, second, nowhere, caplog):
    port, replica = second
    replica.replicaof("127.0.0.1", nowhere.rpartition(":")[2])
    with opened(Limiter, URL, sentinels=[start(port).url]) as limiter:
        assert limiter.hit("ana").without_redis
    assert "which is a replica" in caplog.text
    assert not any("eval" in command for command in replica.info("commandstats"))


def test_an_acl_may_forbid_role(start, second):
    port, primary = second
    primary.execute_command("ACL", "SETUSER", "default", "-role")
    with opened(Limiter, URL, sentinels=[start(port).url]) as limiter:
        assert admits(limiter) == 3


def test_it_goes_on_limiting_when_every_sentinel_is_lost(start, admin, redis_port, monkeypatch):
    only = start(redis_port)
    with opened(Limiter, URL, sentinels=[only.url]) as limiter:
        limiter.hit("before")
        only.epoch = "garbage"
        only.wait_until_heard()
        assert admits(limiter) == 3


@pytest.mark.parametrize("ending", ["closed", "dropped"])
def test_its_threads_end_with_the_limiter(start, admin, redis_port, ending):
    urls, before = [start(redis_port).url], set(threading.enumerate())
    limiter = Limiter(URL, SlidingLog(3, DAY), timeout=PATIENT, sentinels=urls)
    assert admits(limiter) == 3
    if ending == "closed":
        limiter.close()
    else:
        del limiter
    until(lambda: gc.collect() >= 0 and set(threading.enumerate()) <= before)

"""The bugs are real: they show with plain processes, a plain Redis and the real clock.

Redis itself holds the processes in place. Under CLIENT PAUSE WRITE it serves reads and blocks
writes, and reports how many clients it has blocked.
"""

import subprocess
import sys

import pytest
import redis

from ratetraps.course.traps import find_trap
from ratetraps.lab.redis.backends import local_redis
from support import needs_redis

pytestmark = needs_redis
SERVER = """
import runpy, sys, redis
allow = runpy.run_path(sys.argv[1])["allow"]
print(allow(redis.Redis(port=int(sys.argv[2]), socket_timeout=None), "ana", 1, 86400))
"""
# Dies the moment that Redis has answered its first command or transaction.
DYING = """
import os, redis
for cls, name in [(redis.Redis, "execute_command"), (redis.client.Pipeline, "execute")]:
    setattr(cls, name, lambda *a, send=getattr(cls, name), **k: (send(*a, **k), os._exit(9)))
"""


@pytest.fixture
def client():
    with local_redis() as port, redis.Redis(port=port) as client:
        yield client


def server(client, path, prefix=""):
    port = str(client.get_connection_kwargs()["port"])
    command = [sys.executable, "-c", prefix + SERVER, path, port]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


@pytest.mark.parametrize(("side", "admitted"), [("buggy", 2), ("fixed", 1)])
def test_double_spend(client, side, admitted):
    client.client_pause(600_000, all=False)
    servers = [server(client, getattr(find_trap("2"), side)) for _ in range(2)]
    while client.info("clients")["blocked_clients"] < 2:
        assert all(process.poll() is None for process in servers)
    client.client_unpause()
    assert [process.communicate()[0] for process in servers].count("True\n") == admitted


@pytest.mark.parametrize(("side", "immortal"), [("buggy", True), ("fixed", False)])
def test_incr_expire_gap(client, side, immortal):
    with server(client, getattr(find_trap("5"), side), DYING) as process:
        assert process.wait() == 9
    [key] = client.keys()
    assert (client.ttl(key) == -1) == immortal

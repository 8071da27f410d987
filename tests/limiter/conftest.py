import shutil
import socket
from types import SimpleNamespace

import pytest
import redis

from limiters import Network
from ratetraps.lab import NoRedis
from ratetraps.lab.redis.backends import local_redis
from ratetraps.limiter import connection, logs, memory, node, scripts
from support import run


@pytest.fixture(scope="session")
def redis_port():
    try:
        with local_redis() as port:
            yield port
    except NoRedis as reason:
        pytest.skip(str(reason))


@pytest.fixture
def admin(redis_port):
    """A stock client on a plain, empty Redis, with no lab in front of it."""
    with redis.Redis("127.0.0.1", redis_port) as client:
        client.flushall()
        yield client


@pytest.fixture
def url(admin, redis_port):
    return f"redis://127.0.0.1:{redis_port}"


@pytest.fixture
def network(admin, redis_port):
    with Network(redis_port) as network:
        yield network


@pytest.fixture
def nowhere():
    """The URL of a port that is ours, and refuses connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"redis://:secret@127.0.0.1:{held.getsockname()[1]}"


# Put in front of each script: the time is a key's value, and expiries are only written down.
ON_A_SET_CLOCK = b"""
local real, redis = redis, {}
local micros = tonumber(real.call('GET', 'test:now'))
local function expire(key, ms) real.call('ZADD', 'test:ends', micros + ms * 1000, key) end
function redis.call(command, key, ...)
  if command == 'TIME' then return {math.floor(micros / 1e6), micros % 1e6} end
  if command == 'PEXPIRE' then return expire(key, ...) end
  if command == 'PTTL' then return ((real.call('ZSCORE', 'test:ends', key) or 0) - micros) / 1e3 end
  local value, option, ms = ...
  if command == 'SET' and option == 'PX' then
    expire(key, ms)
    return real.call('SET', key, value)
  end
  return real.call(command, key, ...)
end
"""


class Clock:
    """Redis's clock and the limiter's own, in microseconds. Unlike the lab's, it can go back."""

    def __init__(self, admin):
        self._admin = admin
        self.reset()

    def reset(self):
        self._admin.flushall()
        self.now, self.elapsed = 2_106_000_000 * 10**6, 0
        self.step(0)

    def wait(self, seconds):
        self.elapsed += round(seconds * 1e6)
        self.step(seconds)

    def step(self, seconds):
        """Only Redis's clock moves."""
        self.now += round(seconds * 1e6)
        self._admin.set("test:now", self.now)
        for key in self._admin.zrangebyscore("test:ends", 0, f"({self.now}"):
            self._admin.pipeline().delete(key).zrem("test:ends", key).execute()

    def keys(self):
        """The limiter's keys, and whether each has an expiry."""
        return {key: bool(self._admin.zscore("test:ends", key)) for key in self._admin.keys("{*")}


@pytest.fixture
def clock(admin, monkeypatch):
    clock = Clock(admin)
    admin.script_flush()  # so that each call sends the source, as changed here
    for sha, source in scripts.SOURCES.items():
        monkeypatch.setitem(scripts.SOURCES, sha, ON_A_SET_CLOCK + source)
    time = SimpleNamespace(
        time_ns=lambda: clock.now * 1000,
        monotonic_ns=lambda: clock.elapsed * 1000,
        monotonic=lambda: clock.elapsed / 1e6,
    )
    for module in connection, logs, memory, node:
        monkeypatch.setattr(module, "time", time)
    return clock


@pytest.fixture(params=["in Redis", "in memory"])
def place(request, clock, url, nowhere):
    return url if request.param == "in Redis" else nowhere


@pytest.fixture(scope="session")
def certify(tmp_path_factory):
    """Gives Redis's TLS settings for a new certificate, such as for DNS:localhost."""
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    with local_redis() as port, redis.Redis("127.0.0.1", port) as admin:
        if not admin.config_get("tls-port"):
            pytest.skip("this Redis was built without TLS")

    def certify(subject):
        folder = tmp_path_factory.mktemp("tls")
        request = "req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=test -addext"
        made = run(["openssl", *request.split(), f"subjectAltName={subject}"], cwd=folder)
        assert made.returncode == 0, made.stderr
        files = {"cert-file": "cert", "ca-cert-file": "cert", "key-file": "key"}
        return {f"tls-{k}": folder / name for k, name in files.items()} | {"tls-auth-clients": "no"}

    return certify

"""URLs, options, credentials, `check` and closing."""

import asyncio
import gc
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
import redis
from redis import Redis

from limiters import DAY, PATIENT, admits, admitted, both, opened, socket_folder, until
from ratetraps.lab.redis.backends import local_redis
from ratetraps.limiter import AsyncLimiter, Limiter, SlidingLog, TokenBucket
from support import needs_redis, run

pytestmark = needs_redis

# URLs and options


@pytest.fixture(scope="module")
def guarded():
    """A Redis with a password, a second user and a unix socket."""
    user = ["--user", "app", "on", ">word", "~{rt*", "+@all", "-@dangerous"]
    with socket_folder() as folder:
        path = folder / "s"
        with local_redis("--requirepass", "p@ss", "--unixsocket", str(path), *user) as port:
            yield {"port": port, "path": path}


@both
@pytest.mark.parametrize(
    ("url", "db"),
    [
        ("redis://:p%40ss@127.0.0.1:{port}", 0),
        ("redis://app:word@127.0.0.1:{port}/3", 3),
        ("redis://:p%40ss@127.0.0.1:{port}/?db=4&protocol=3&decode_responses=True", 4),
        ("unix://:p%40ss@{path}?db=5", 5),
    ],
)
def test_a_url_gives_the_password_the_database_and_the_socket(kind, guarded, url, db):
    with Redis("127.0.0.1", guarded["port"], password="p@ss") as admin:
        admin.flushall()
        with opened(kind, url.format(**guarded)) as limiter:
            assert admits(limiter) == 3
        assert list(admin.info("keyspace")) == [f"db{db}"]


@both
@pytest.mark.parametrize("login", [":hunter2@", ""])
def test_a_wrong_or_missing_password_fails_open_and_says_so(kind, guarded, login, caplog):
    with opened(kind, f"redis://{login}127.0.0.1:{guarded['port']}") as limiter:
        assert all(limiter.hit("ana").without_redis for _ in range(5))
    [warning] = caplog.messages
    assert "AuthenticationError" in warning
    assert "hunter2" not in warning


@both
def test_a_credential_provider_is_asked_for_each_connection(kind, guarded):
    class Rotating(redis.CredentialProvider):
        answers = iter([("app", "word"), ("p@ss",)])

        def get_credentials(self):
            return next(self.answers)

    url = f"redis://127.0.0.1:{guarded['port']}/7"
    with Redis("127.0.0.1", guarded["port"], password="p@ss") as admin:
        admin.flushall()
        with opened(kind, url, credential_provider=Rotating()) as limiter:
            for name in "app", "default":
                assert admits(limiter, name) == 3
                [mine] = [client for client in admin.client_list() if client["db"] == "7"]
                assert mine["user"] == name
                admin.client_kill_filter(mine["id"])


@both
def test_a_failing_credential_provider_fails_open_and_says_so(kind, url, caplog):
    with opened(kind, url, credential_provider=redis.CredentialProvider()) as limiter:
        assert limiter.hit("ana").without_redis
    assert "NotImplementedError" in caplog.text


@both
def test_check_passes_in_silence_and_spends_nothing(kind, guarded, caplog):
    with opened(kind, f"redis://app:word@127.0.0.1:{guarded['port']}/8") as limiter:
        limiter.check()  # though this user may not run INFO
        assert admits(limiter, f"checked {kind}") == 3
    assert caplog.messages == []


@both
@pytest.mark.parametrize(
    ("login", "prefix", "error"),
    [
        (":hunter2@", "", redis.AuthenticationError),
        ("", "", redis.AuthenticationError),
        ("app:word@", "forbidden:", redis.exceptions.NoPermissionError),
    ],
)
def test_check_raises_when_redis_will_not_serve_us(kind, guarded, login, prefix, error):
    url = f"redis://{login}127.0.0.1:{guarded['port']}"
    with opened(kind, url, prefix=prefix) as limiter, pytest.raises(error):
        limiter.check()


@both
def test_check_raises_when_redis_is_down(kind, nowhere):
    with opened(kind, nowhere) as limiter, pytest.raises(redis.ConnectionError):
        limiter.check()


@both
@pytest.mark.parametrize(
    ("policy", "most", "warns"),
    [
        ("allkeys-lru", "1gb", True),
        ("volatile-ttl", "1gb", True),
        ("noeviction", "1gb", False),
        ("allkeys-lru", "0", False),
    ],
)
def test_check_warns_if_redis_may_evict_counts(kind, url, admin, policy, most, warns, caplog):
    admin.config_set("maxmemory-policy", policy, "maxmemory", most)
    try:
        with opened(kind, url) as limiter:
            limiter.check()
    finally:
        admin.config_set("maxmemory-policy", "noeviction", "maxmemory", 0)
    assert [policy in message for message in caplog.messages] == [True] * warns


@pytest.mark.parametrize("password", ["hunter2#x", "hunter2/x", "hunter2?x", "2#hunter2", "2?x"])
def test_no_error_repeats_a_password_that_lacks_its_encoding(password):
    with pytest.raises(ValueError, match="percent-encode") as raised:
        Limiter(f"redis://:{password}@127.0.0.1:1", TokenBucket(1, 1))
    assert "hunter2" not in "".join(traceback.format_exception(raised.value, limit=0))


@both
@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("127.0.0.1:1", "redis://"),
        ("", "redis://"),
        ([], "at least one"),
        (None, "URL"),
        (b"redis://127.0.0.1:1", "URL"),
        ("redis://127.0.0.1:port", "[Pp]ort"),
        ("redis://127.0.0.1:1/cache", "database"),
        ("unix://", "path"),
        ("redis://127.0.0.1:1?colour=red", "URL.*colour"),
        (["redis://127.0.0.1:1", "redis://127.0.0.1:2?colour=red"], "URL.*colour"),
    ],
)
def test_a_bad_url_is_refused_at_the_start(kind, url, message):
    with pytest.raises((TypeError, ValueError), match=message):
        kind(url, TokenBucket(1, 1))


@both
@pytest.mark.parametrize(
    "option",
    [
        *({"timeout": value} for value in (0, -1, None, "1", float("nan"))),
        *({"fail_open": value} for value in ("false", None)),
        *({"prefix": value} for value in ("{app}", b"app")),
        {"name": None},
        {"credential_provider": "secret"},
        {"sentinels": ["redis://127.0.0.1:1"]},  # the URL must then name a service
        {"time_out": 1},
    ],
    ids=str,
)
def test_a_bad_option_is_refused_by_name(kind, nowhere, option):
    with pytest.raises((TypeError, ValueError), match=next(iter(option))):
        kind(nowhere, TokenBucket(1, 1), **option)


# Closing


def clients(admin):
    """The ids of the connections that have run a limiter's command."""
    mine = ("eval", "evalsha", "hello")
    return {client["id"] for client in admin.client_list() if client["cmd"] in mine}


@contextmanager
def no_collector():
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
        gc.collect()


strictly = pytest.mark.filterwarnings("error")


@both
@strictly
def test_closing_hangs_up_and_a_later_call_connects_again(kind, url, admin):
    others = clients(admin)
    with no_collector(), opened(kind, url) as limiter:
        for left in (2, 1):
            assert limiter.hit("ana").remaining == left
            assert clients(admin) - others
            limiter.close()
            until(lambda: not clients(admin) - others)


def test_closing_lets_a_call_that_has_begun_finish(url, admin):
    others = clients(admin)
    with no_collector(), opened(Limiter, url) as limiter, ThreadPoolExecutor() as pool:
        limiter.hit("first")
        admin.client_pause(PATIENT * 1000, all=False)
        try:
            hit = pool.submit(limiter.hit, "ana")
            until(lambda: admin.info()["blocked_clients"])
            closing = pool.submit(limiter.close)
        finally:
            admin.client_unpause()
        assert (admitted([hit.result()]), closing.result()) == (1, None)
        until(lambda: not clients(admin) - others)


@strictly
def test_one_connection_serves_loop_after_loop(url, admin):
    before = admin.info()["total_connections_received"]
    limiter = AsyncLimiter(url, SlidingLog(3, DAY), timeout=PATIENT)
    assert admitted(asyncio.run(limiter.hit("ana")) for _ in range(5)) == 3
    assert admin.info()["total_connections_received"] == before + 1


@both
def test_a_limiter_that_is_dropped_leaves_no_connection_and_no_thread(kind, url, admin):
    others, threads = clients(admin), set(threading.enumerate())
    hit = kind(url, SlidingLog(3, DAY), timeout=PATIENT).hit("ana")
    assert asyncio.run(hit) if kind is AsyncLimiter else hit
    until(lambda: gc.collect() >= 0 and not clients(admin) - others)
    until(lambda: set(threading.enumerate()) <= threads)


@strictly
def test_aclose_lets_the_calls_that_have_begun_finish(url):
    async def main():
        async with AsyncLimiter(url, SlidingLog(3, DAY), timeout=PATIENT) as limiter:
            hits = asyncio.gather(*(limiter.hit("ana") for _ in range(100)))
            await asyncio.sleep(0)
        return await hits

    assert admitted(asyncio.run(main())) == 3


CARELESS = """
import asyncio, atexit, gc, sys
from ratetraps.limiter import *

limiter = AsyncLimiter(sys.argv[1], SlidingLog(9, 86400), timeout=60)
for _ in range(3):
    loop = asyncio.new_event_loop()
    print(loop.run_until_complete(limiter.hit("ana")).remaining)
    loop.close()
    gc.collect()
atexit.register(lambda: print(asyncio.run(limiter.hit("ana")).remaining))
"""


def test_closed_loops_and_an_exit_without_closing_print_nothing(url):
    result = run([sys.executable, "-c", CARELESS, url])
    assert (result.stdout.split(), result.stderr) == (["8", "7", "6", "5"], "")

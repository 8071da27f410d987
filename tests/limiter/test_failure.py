"""What the limiter does when Redis fails, or is not what its URL says."""

import asyncio
import gc
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from redis import Redis

from limiters import DAY, PATIENT, admits, admitted, both, opened, until
from ratetraps.lab import Fault
from ratetraps.lab.redis.backends import free_port, local_redis
from ratetraps.limiter import AsyncLimiter, Limiter, SlidingLog, TokenBucket
from support import needs_redis, run

pytestmark = needs_redis

# On the lab's clock, with the default timeout. The lab runs no log handlers, but it runs filters.
ON_THE_LAB = """
import logging
from ratetraps.limiter import *

warnings = []

def connect(url):
    warnings.clear()
    logging.getLogger("ratetraps.limiter").filters[:] = [lambda r: warnings.append(r.getMessage())]
    return {kind}(url, SlidingLog(10, 86400))

{define} allow(limiter):
    decision = {wait} limiter.hit("ana")
    return "open" if decision.without_redis and decision.allowed else decision.remaining

{define} warned(limiter):
    return warnings
"""


@pytest.fixture(
    params=[("Limiter", "def", ""), ("AsyncLimiter", "async def", "await")], ids=["sync", "async"]
)
def call(request, lab, program):
    """Calls a function of ON_THE_LAB, and gives its value and how long it took."""
    kind, define, wait = request.param
    server = lab.server(program(ON_THE_LAB.format(kind=kind, define=define, wait=wait)))

    def call(function="allow"):
        began, result = lab.now, server.start(function)
        server.finish()
        assert result.error is None
        return result.value, round(lab.now - began, 2)

    return call


@pytest.fixture
def nowhere():
    """The URL of a port that is ours, and refuses connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"redis://:secret@127.0.0.1:{held.getsockname()[1]}"


def clients(admin):
    """The ids of the connections that have run a limiter's command."""
    mine = ("eval", "evalsha", "hello")
    return {client["id"] for client in admin.client_list() if client["cmd"] in mine}


# Without Redis


@both
def test_it_starts_without_redis_and_fails_open(kind, nowhere):
    with opened(kind, nowhere) as limiter:
        decisions = [limiter.hit("ana") for _ in range(5)]
    assert {(d.allowed, d.without_redis, d.retry_after) for d in decisions} == {(True, True, 0)}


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


# Deadlines, the pause and the alarm


def test_a_stalled_redis_costs_two_deadlines_and_then_one_a_second(lab, call):
    call()
    lab.break_redis(Fault.STALLED)
    assert [call() for _ in range(5)] == [("open", 0.1)] * 2 + [("open", 0)] * 3
    lab.wait(0.9)
    assert call() == ("open", 0)
    lab.wait(0.11)
    assert [call(), call()] == [("open", 0.1), ("open", 0)]


@pytest.mark.parametrize("fault", [Fault.GONE, Fault.STALLED, Fault.READONLY])
def test_it_leaves_a_failing_redis_alone_and_resumes_by_itself(lab, call, fault):
    call()
    lab.break_redis(fault)
    assert [call()[0] for _ in range(3)] == ["open"] * 3
    lab.mend_redis()
    assert call()[0] == "open"
    lab.wait(1.01)
    first, second = call()[0], call()[0]
    assert second == first - 1


def test_a_full_redis_is_asked_again_at_once(lab, call):
    lab.break_redis(Fault.OOM)
    assert [call()[0] for _ in range(3)] == ["open"] * 3
    lab.mend_redis()
    assert call()[0] == 9


def test_an_outage_warns_once_a_minute_with_its_cause_and_a_count(lab, call):
    lab.break_redis(Fault.GONE)
    for _ in range(20):
        call()
    assert len(call("warned")[0]) == 1
    lab.wait(59.5)
    call()
    lab.wait(0.6)
    call()  # Redis is not asked this time
    _, second = call("warned")[0]
    assert "ConnectionError" in second
    assert "21 since" in second


def test_error_replies_do_not_silence_the_warning_of_an_outage(lab, call):
    for fault in (Fault.OOM, Fault.GONE):
        lab.break_redis(fault)
        call()
    first, second = call("warned")[0]
    assert "maxmemory" in first
    assert "ConnectionError" in second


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


# URLs and options


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    """A Redis with a password, a second user and a unix socket."""
    path = tmp_path_factory.mktemp("unix") / "s"
    user = ["--user", "app", "on", ">word", "~{rt*", "+@all", "-@dangerous"]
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


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    """The URL of a Redis that needs every step of a handshake, and the query that trusts it."""
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    folder, port = tmp_path_factory.mktemp("tls"), free_port()
    request = "req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=test -addext"
    made = run(["openssl", *request.split(), "subjectAltName=IP:127.0.0.1"], cwd=folder)
    assert made.returncode == 0, made.stderr
    settings = {"port": port, "cert-file": folder / "cert", "key-file": folder / "key"}
    options = [word for name, value in settings.items() for word in (f"--tls-{name}", str(value))]
    with local_redis() as plain, Redis("127.0.0.1", plain) as admin:
        if not admin.config_get("tls-port"):
            pytest.skip("this Redis was built without TLS")
    with local_redis(*options, "--tls-auth-clients", "no", "--requirepass", "word"):
        yield f"rediss://:word@127.0.0.1:{port}/2", f"?client_name=a&ssl_ca_certs={folder}/cert"


@both
def test_tls_works_and_checks_the_certificate(kind, tls, caplog):
    url, trust = tls
    with opened(kind, url + trust) as limiter:
        assert admits(limiter, kind.__name__) == 3
    with opened(kind, url) as limiter:
        assert limiter.hit("ana").without_redis
    assert "CERTIFICATE_VERIFY_FAILED" in caplog.text


def test_a_slow_loop_has_time_for_the_longest_handshake(tls):
    """Every turn of this loop seems to take longer than the whole timeout."""
    # 127.1 is 127.0.0.1, but asyncio looks it up as it would a name, which takes turns too.
    url = "".join(tls).replace("127.0.0.1", "127.1") + "&ssl_check_hostname=false"

    class Slow(asyncio.SelectorEventLoop):
        late = 0

        def time(self):
            return super().time() + self.late

    async def main():
        async with AsyncLimiter(url, SlidingLog(3, DAY), timeout=PATIENT) as limiter:
            hit = asyncio.create_task(limiter.hit("slow"))
            while not hit.done():
                # It blocks until its worker thread and Redis have done all that they were asked.
                worker.submit(int).result()
                assert all(other.ping() for _ in range(3))
                asyncio.get_running_loop().late += 2 * PATIENT
                await asyncio.sleep(0)
            return hit.result()

    with asyncio.Runner(loop_factory=Slow) as runner, Redis.from_url(url) as other:
        runner.get_loop().set_default_executor(worker := ThreadPoolExecutor(1))
        assert admitted([runner.run(main())]) == 1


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
        {"time_out": 1},
    ],
    ids=str,
)
def test_a_bad_option_is_refused_by_name(kind, nowhere, option):
    with pytest.raises((TypeError, ValueError), match=next(iter(option))):
        kind(nowhere, TokenBucket(1, 1), **option)


# Closing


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


def test_a_connection_in_use_at_closing_is_closed_after_its_call(url, admin):
    others = clients(admin)
    with no_collector(), opened(Limiter, url) as limiter, ThreadPoolExecutor() as pool:
        limiter.hit("first")
        admin.client_pause(PATIENT * 1000, all=False)
        try:
            hit = pool.submit(limiter.hit, "ana")
            until(lambda: admin.info()["blocked_clients"])
            limiter.close()
        finally:
            admin.client_unpause()
        assert admitted([hit.result()]) == 1
        until(lambda: not clients(admin) - others)


@strictly
def test_the_end_of_asyncio_run_closes_that_loops_connection(url, admin):
    others, limiter = clients(admin), AsyncLimiter(url, SlidingLog(3, DAY), timeout=PATIENT)
    with no_collector():
        assert admitted(asyncio.run(limiter.hit("ana")) for _ in range(5)) == 3
        until(lambda: not clients(admin) - others)


@strictly
def test_aclose_reaches_the_connection_of_another_loop(url, admin):
    others = clients(admin)
    with opened(AsyncLimiter, url) as driven:
        driven.hit("ana")
        asyncio.run(driven.limiter.aclose())
        driven.run(asyncio.to_thread(until, lambda: not clients(admin) - others))


@strictly
def test_aclose_answers_the_calls_that_are_waiting(url):
    async def main():
        async with AsyncLimiter(url, SlidingLog(3, DAY), timeout=PATIENT) as limiter:
            hit = asyncio.create_task(limiter.hit("ana"))
            await asyncio.sleep(0)
        assert (await hit).without_redis
        assert asyncio.all_tasks() == {asyncio.current_task()}

    asyncio.run(main())

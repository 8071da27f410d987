"""A fault in the lab refuses the same commands as a real Redis that has that fault."""

import runpy
import socket
from contextlib import contextmanager

import pytest
import redis

from ratetraps.lab import Fault
from ratetraps.lab.redis.backends import local_redis
from ratetraps.lab.redis.faults import ERROR_REPLIES
from ratetraps.report.timeline import timeline
from support import needs_redis

# It uses a bare socket, because a client would send a handshake of its own first.
PROBE = """
import socket
from urllib.parse import urlparse

import hiredis

def connect(url):
    return url

def probe(url, commands):
    "For each command, the first word of its error. A plain ERR means that Redis tried to run it."
    reader, outcomes = hiredis.Reader(), []
    with socket.create_connection((urlparse(url).hostname, urlparse(url).port)) as connection:
        for command in commands.split(";"):
            connection.sendall(hiredis.pack_command(tuple(command.split())))
            while (reply := reader.gets()) is False:
                reader.feed(connection.recv(65536))
            is_refused = isinstance(reply, Exception) and not str(reply).startswith("ERR")
            outcomes.append(str(reply).split()[0] if is_refused else "served")
    return outcomes
"""
CASES = [
    *("PING", "ECHO a", "TIME", "INFO server", "ROLE", "CONFIG GET port", "COMMAND COUNT"),
    *("HELLO 2", "HELLO 2 AUTH default old", "AUTH old", "SELECT 0", "CLIENT SETNAME a"),
    *("QUIT", "RESET"),
    *("SCRIPT LOAD return", "SCRIPT EXISTS a", "SCRIPT FLUSH", "PUBLISH a b", "CLUSTER NODES"),
    *("WATCH k; UNWATCH", "MULTI; DISCARD", "MULTI; EXEC", "MULTI; TIME; EXEC; TIME"),
]
WRITES = ["INCR k", "MULTI; INCR k; EXEC", "EVAL return(redis.call('INCR','k')) 0"]
READS = ["GET k", "EVAL return 0"]
STOP_ONLY_WRITES = {Fault.OOM, Fault.READONLY, Fault.MISCONF, Fault.NOREPLICAS}


@contextmanager
def real_redis_with(fault, folder):
    """The URL of a redis-server that is really in that state."""
    folder.mkdir()
    with (
        local_redis("--dir", str(folder), "--enable-debug-command", "local") as port,
        redis.Redis(port=port) as admin,
        socket.create_connection(("127.0.0.1", port)) as blocked,  # gets no reply
        socket.socket() as dead_primary,
    ):
        if not admin.info()["redis_version"].startswith("7.0."):
            pytest.skip("the lab's faults follow Redis 7.0")
        dead_primary.bind(("127.0.0.1", 0))
        match fault:
            case Fault.OOM:
                admin.config_set("maxmemory", 1)
            case Fault.READONLY:
                admin.replicaof(*dead_primary.getsockname())
            case Fault.MASTERDOWN:
                admin.config_set("replica-serve-stale-data", "no")
                admin.replicaof(*dead_primary.getsockname())
            case Fault.NOREPLICAS:
                admin.config_set("min-replicas-to-write", 1)
            case Fault.NOAUTH:
                admin.config_set("requirepass", "new")
            case Fault.MISCONF:
                admin.config_set("save", "3600 1")
                folder.rmdir()
                admin.bgsave()
            case Fault.BUSY:
                admin.config_set("busy-reply-threshold", 1)
                blocked.sendall(b'EVAL "while true do end" 0\r\n')
            case Fault.LOADING:
                # Loading would take 100 s, at 5 ms a key. Redis answers clients after each key.
                admin.execute_command("DEBUG", "POPULATE", 20_000, "key", 1024)
                admin.config_set("key-load-delay", 5000)
                admin.config_set("loading-process-events-interval-bytes", 1024)
                admin.config_set("rdbcompression", "no")
                blocked.sendall(b"DEBUG RELOAD\r\n")
        yield f"redis://127.0.0.1:{port}"


def call(server, function, *args):
    request = server.start(function, *args)
    server.finish()
    assert request.error is None
    return request.value


@needs_redis
@pytest.mark.parametrize("fault", ERROR_REPLIES, ids=lambda fault: fault.name)
def test_the_lab_refuses_what_a_real_redis_refuses(real_lab, program, tmp_path, fault):
    file = program(PROBE)
    probe = runpy.run_path(str(file.path))["probe"]
    cases = [*CASES, *WRITES, *([] if fault in STOP_ONLY_WRITES else READS)]
    if fault is Fault.MASTERDOWN:
        cases = [case for case in cases if "INCR k" not in case]  # a replica says READONLY first
    with real_redis_with(fault, tmp_path / "data") as url:
        # Redis enters some of these states in the background.
        assert any(probe(url, "PING; SET k 0") != ["served"] * 2 for _ in range(10_000))
        real = {case: probe(url, case) for case in cases}
    assert [fault.name] in real.values()

    server = real_lab.server(file)
    real_lab.break_redis(fault)
    assert {case: call(server, "probe", case) for case in cases} == real


@pytest.mark.parametrize("fault", sorted(STOP_ONLY_WRITES, key=str), ids=lambda fault: fault.name)
def test_unlike_a_real_redis_it_also_refuses_reads(lab, program, fault):
    server = lab.server(program(PROBE))
    lab.break_redis(fault)
    assert [call(server, "probe", read) for read in READS] == [[fault.name]] * len(READS)


TRANSACTION = """
def begin(redis):
    global connection
    connection = redis.connection_pool.make_connection()
    return [send(redis, "MULTI"), send(redis, "INCR", "k")]

def send(redis, *command):
    connection.send_command(*command)
    try:
        return str(connection.read_response())
    except Exception as error:
        return type(error).__name__
"""


@pytest.mark.parametrize("failing", ["while it is queued", "at EXEC"])
def test_a_transaction_is_discarded_whenever_it_meets_the_fault(lab, program, failing):
    server = lab.server(program(TRANSACTION))
    if failing == "at EXEC":
        call(server, "begin")
        lab.break_redis(Fault.READONLY)
    else:
        lab.break_redis(Fault.READONLY)
        call(server, "begin")
        lab.restore_redis()
    assert call(server, "send", "EXEC") == "ExecAbortError"
    lab.restore_redis()
    assert call(server, "send", "INCR", "k") == "1"


def test_a_refused_handshake_is_in_the_timeline_without_its_password(lab, program):
    server = lab.server(program(PROBE))
    lab.break_redis(Fault.NOAUTH)
    call(server, "probe", "AUTH hunter2")
    text = " ".join(line for _, line in timeline(lab.trace.rows))
    assert "AUTH -> " in text
    assert "WRONGPASS" in text
    assert "hunter2" not in text

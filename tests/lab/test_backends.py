"""Choosing a backend, and leaving nothing running."""

import contextlib
import signal
import socket
import subprocess

import hiredis
import pytest

from ratetraps.lab import Backend, NoRedis, choose_backend
from ratetraps.lab.redis import backends
from support import RATETRAPS, needs_redis

psutil = pytest.importorskip("psutil")


def test_auto_ends_at_the_fake_and_a_named_backend_does_not(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/missing.sock")
    assert str(choose_backend("auto")) == (
        "fake (fakeredis; no Docker daemon answers; no redis-server or valkey-server on PATH)"
    )
    with pytest.raises(NoRedis, match="no redis-server"):
        choose_backend("local")


def test_an_old_redis_is_passed_over(monkeypatch, write):
    old = write("#!/bin/sh\necho 'Redis server v=6.2.14 sha=0'", "redis-server")
    old.chmod(0o755)
    monkeypatch.setenv("PATH", str(old.parent))
    with pytest.raises(NoRedis, match=r"7\.0 or later"):
        choose_backend("local")


@needs_redis
def test_a_port_that_someone_else_took_is_never_used(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as someone:
        ports = iter([someone.getsockname()[1], backends.free_port(), backends.free_port()])
        monkeypatch.setattr(backends, "free_port", lambda: next(ports))
        with backends.local_redis() as port:
            assert port != someone.getsockname()[1]


@pytest.mark.parametrize("name", ["fake", pytest.param("local", marks=needs_redis)])
def test_the_labs_redis_has_a_random_password_that_ps_does_not_show(name):
    with Backend(name, "").start() as (port, password), Backend(name, "").start() as other:
        assert password != other.password
        assert ask(port, password) == b"+OK\r\n"
        assert ask(port, other.password).startswith((b"-WRONGPASS", b"-NOAUTH"))
        assert ask(port, None).startswith(b"-NOAUTH")
        for process in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.Error):
                assert password not in " ".join(process.cmdline())


def ask(port, password):
    """The reply to AUTH, or to a write if there is no password."""
    command = ("AUTH", password) if password else ("SET", "key", "1")
    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(hiredis.pack_command(command))
        return connection.recv(1000)


@pytest.mark.parametrize(
    "how", [pytest.param(None, marks=pytest.mark.slow), signal.SIGINT, signal.SIGKILL]
)
@pytest.mark.parametrize("name", ["fake", pytest.param("local", marks=needs_redis)])
@pytest.mark.slow
def test_no_process_is_left_even_in_an_endless_script(write, monkeypatch, name, how):
    path = write("""
        def allow(redis, user, limit, period):
            return limit != 10 or redis.eval("while true do end", 0)
    """)
    monkeypatch.setenv("RATETRAPS_TEST", str(path))

    def ours():
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                if process.environ().get("RATETRAPS_TEST") == str(path):
                    yield process

    command = [*RATETRAPS, "check", "2", path, "--backend", name]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as cli:
        # Wait for Redis and the process that forks servers, a shell for each, and one server.
        while len(family := psutil.Process(cli.pid).children(recursive=True)) < 5:
            assert cli.poll() is None
        if how:
            cli.send_signal(how)
        assert b"Traceback" not in cli.communicate()[1]
        assert cli.returncode == {None: 2, signal.SIGINT: 130, signal.SIGKILL: -9}[how]
    alive = psutil.wait_procs([*family, *ours()], timeout=30)[1]
    assert [process for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []

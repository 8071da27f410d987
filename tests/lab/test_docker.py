"""The real testcontainers library, against the stand-in engine of tests/engine.py."""

import json
import os
import pickle
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from redis import AuthenticationError, Redis

from engine import Engine
from ratetraps.course.traps import find_trap
from ratetraps.lab import Backend, NoRedis, choose_backend
from ratetraps.lab.redis.container import IMAGE, require_local_daemon
from support import PYTEST, RATETRAPS, needs_redis, ratetraps, run

TRAP = find_trap("2")


@pytest.fixture
def engine(monkeypatch):
    # macOS allows 104 bytes for the path of a Unix socket, and tmp_path is longer than that.
    with tempfile.TemporaryDirectory(dir="/tmp") as home:
        engine = Engine(f"{home}/docker.sock")
        threading.Thread(target=engine.serve_forever, args=[0.01]).start()
        # The user's own ~/.testcontainers.properties would take precedence over DOCKER_HOST.
        monkeypatch.setenv("HOME", home)
        monkeypatch.delenv("TESTCONTAINERS_HUB_IMAGE_NAME_PREFIX", raising=False)
        monkeypatch.setenv("DOCKER_HOST", engine.url)
        monkeypatch.setenv("RATETRAPS_BACKEND", "docker")
        yield engine
        engine.close()


def answers(backend):
    with backend.start() as (port, password), Redis("127.0.0.1", port, password=password) as redis:
        return redis.ping()


@needs_redis
@pytest.mark.parametrize(("side", "status"), [("fixed", 0), ("buggy", 1)])
@pytest.mark.slow
def test_auto_runs_its_containers_on_loopback_and_removes_them(engine, side, status):
    result = ratetraps("check", 2, getattr(TRAP, side), "--json", "--backend", "auto")
    assert (result.returncode, json.loads(result.stdout)["backend"]) == (status, "docker")
    assert 1 <= len(engine.created) <= (3 if side == "fixed" else 1)  # a search uses more cores
    for container in engine.created:
        assert container["Image"].startswith("redis:7.")
        assert container["HostConfig"]["PortBindings"] == {
            "6379/tcp": [{"HostIp": "127.0.0.1", "HostPort": ""}]
        }
        assert container["HostConfig"]["AutoRemove"]
    assert not engine.containers


@needs_redis
def test_the_container_needs_a_password_that_the_daemon_never_sees(engine):
    with choose_backend("docker").start() as (port, password), pytest.raises(AuthenticationError):
        Redis("127.0.0.1", port).set("key", 1)
    assert password not in json.dumps(engine.created)


@needs_redis
def test_the_first_start_uses_the_container_that_answered_the_probe(engine):
    backend = choose_backend("auto")
    assert pickle.loads(pickle.dumps(backend)) == Backend("docker", backend.why)
    assert answers(backend)
    assert (len(engine.created), engine.containers) == (1, {})


@needs_redis
def test_simultaneous_starts_each_get_a_redis_of_their_own(engine):
    backend = choose_backend("auto")
    with ExitStack() as running, ThreadPoolExecutor() as threads:
        ports = set(threads.map(running.enter_context, [backend.start() for _ in range(3)]))
        assert len(ports) == len(engine.containers) == 3
    assert not engine.containers


@needs_redis
def test_a_forked_child_neither_shares_nor_removes_the_container_from_the_probe(engine):
    script = """if True:
        import os
        from redis import Redis
        from ratetraps.lab import choose_backend

        backend = choose_backend("auto")
        if os.fork():
            os.wait()
        with backend.start() as (port, password):
            print(port, Redis("127.0.0.1", port, password=password).ping())
    """
    output = run([sys.executable, "-c", script]).stdout.splitlines()
    assert output == [f"{engine.ports['1']} True", f"{engine.ports['0']} True"]
    assert not engine.containers


@pytest.mark.slow
@needs_redis
def test_each_xdist_worker_has_one_container_and_the_probe_is_removed_too(engine):
    result = run(PYTEST, "-k", "trap1 or trap2", "-n", "2")
    assert result.returncode == 0
    assert "backend: docker" in result.stdout
    assert (len(engine.created), engine.containers) == (3, {})


@pytest.mark.slow
@needs_redis
@pytest.mark.parametrize("trouble", ["port closed", "port silent", "port has another Redis"])
def test_auto_falls_back_and_says_why_when_the_container_is_out_of_reach(engine, trouble):
    engine.trouble = trouble
    backend = choose_backend("auto")
    assert backend.name == "local"
    assert backend.why.endswith("could not be reached on 127.0.0.1 within 4 s")
    assert (len(engine.created), engine.containers) == (1, {})


@needs_redis
def test_auto_falls_back_and_says_why_when_the_container_does_not_start(engine):
    engine.trouble = "start fails"
    backend = choose_backend("auto")
    assert backend.name == "local"
    assert backend.why.endswith("no space left on device")
    assert not engine.containers


@pytest.mark.slow
@needs_redis
@pytest.mark.parametrize("request_that_wakes_it", ["/version", "/start"])
def test_auto_waits_for_docker_desktop_to_wake(engine, request_that_wakes_it):
    engine.delays[request_that_wakes_it] = 10
    backend = choose_backend("auto")
    assert (backend.name, engine.delays) == ("docker", {})
    assert answers(backend)


@pytest.mark.slow
@needs_redis
def test_a_later_start_waits_for_a_slow_daemon_and_a_slow_port(engine):
    engine.delays["/version"], engine.trouble = 4, "port late"
    assert answers(Backend("docker", "chosen by another process"))


@pytest.mark.slow
@needs_redis
def test_docker_chosen_by_name_waits_for_a_slow_port(engine):
    engine.trouble = "port late"
    assert answers(choose_backend("docker"))


@needs_redis
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill"])
def test_the_container_is_removed_after_an_interruption(engine, how):
    with subprocess.Popen(
        [*RATETRAPS, "show"], stdout=subprocess.PIPE, start_new_session=True
    ) as process:
        assert process.stdout.readline().startswith(b"backend: docker")
        assert engine.containers
        os.killpg(process.pid, how)
    assert engine.wait_until_empty()


@needs_redis
@pytest.mark.parametrize("prefix", ["", "mirror.example/hub/"])
def test_a_missing_image_is_pulled_and_run_with_the_hub_prefix(engine, monkeypatch, capsys, prefix):
    monkeypatch.setenv("TESTCONTAINERS_HUB_IMAGE_NAME_PREFIX", prefix)
    engine.has_image, image = False, prefix + IMAGE
    backend = choose_backend("docker")
    assert answers(backend)
    assert engine.pulled == [container["Image"] for container in engine.created] == [image]
    assert backend.why == f"{image} through testcontainers"
    assert capsys.readouterr().err == f"pulling {image}, once\n"


@needs_redis
def test_the_container_does_not_join_the_network_of_a_devcontainer(engine):
    # testcontainers looks for that network only if it sees no DOCKER_HOST. docker-py still sees it.
    script = """if True:
        from testcontainers.core import docker_client
        from ratetraps.lab.redis import container

        docker_client.get_docker_host = lambda: None
        docker_client.DockerClient.find_host_network = lambda self: "host"
        container.main()
    """
    assert run([sys.executable, "-c", script]).stdout.startswith("ok ")
    assert engine.created[0]["HostConfig"]["NetworkMode"] == "default"


@pytest.mark.parametrize(
    ("trouble", "message"),
    [
        pytest.param("hung", "Docker did not answer within 20 s", marks=pytest.mark.slow),
        ("pull refused", "the registry is out of reach"),
        pytest.param("pull hung", "no progress in 12 s", marks=pytest.mark.slow),
        ("start fails", "Docker could not start Redis: no space left on device"),
        pytest.param("port closed", "reached on 127.0.0.1 within 20 s", marks=pytest.mark.slow),
    ],
)
def test_docker_trouble_gets_one_line_and_no_fallback(engine, trouble, message):
    engine.trouble, engine.has_image = trouble, not trouble.startswith("pull")
    result = ratetraps("show", 2)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr.splitlines()[-1]
    assert "Traceback" not in result.stderr
    assert not engine.containers


def test_without_a_daemon_docker_fails_and_auto_says_why(engine, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", engine.url + ".missing")
    with pytest.raises(NoRedis, match="no Docker daemon answers"):
        choose_backend("docker")
    assert "no Docker daemon answers" in choose_backend("auto").why


@needs_redis
def test_a_socket_address_with_two_slashes_is_local(engine, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", engine.url.replace("unix:///", "unix://"))
    assert answers(choose_backend("docker"))


@pytest.mark.parametrize(
    "address",
    [None, "unix://var/run/docker.sock", "tcp://localhost:2375", "tcp://[::1]:2375", "tcp://:2375"],
)
def test_local_addresses_are_accepted(address):
    assert require_local_daemon(address) is None


@pytest.mark.parametrize("address", ["tcp://far.test:2375", "far.test:2375", "ssh://me@far.test"])
def test_remote_addresses_are_refused(address):
    with pytest.raises(NoRedis, match=r"Docker is remote \(far\.test\)"):
        require_local_daemon(address)


def test_a_remote_daemon_is_refused_without_connecting_to_it(engine, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        monkeypatch.setenv("DOCKER_HOST", f"ssh://127.0.0.1:{listener.getsockname()[1]}")
        with pytest.raises(NoRedis, match="Docker is remote"):
            choose_backend("docker")
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.slow
def test_with_a_real_engine():
    try:
        backend = choose_backend("docker")
    except NoRedis as reason:
        pytest.skip(f"needs a real Docker engine: {reason}")
    assert answers(backend)
    assert ratetraps("show", "--backend", "docker").returncode == 0

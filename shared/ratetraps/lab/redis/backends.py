"""Three ways to get a Redis. The lab only ever talks to one that it started, on loopback."""

import os
import re
import shutil
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

from ratetraps.lab.errors import NoRedis
from ratetraps.lab.supervised import SupervisedProcess

BACKENDS = ("auto", "docker", "local", "fake")
PYTHON = (sys.executable, "-P", "-m")  # -P: a redis.py in the current folder is not ours to import
_STARTUP_SECONDS = 30


@dataclass(frozen=True)
class Backend:
    name: str
    why: str  # what it is and, under `auto`, what was passed over

    def __str__(self) -> str:
        return f"{self.name} ({self.why})"

    def start(self) -> AbstractContextManager[int]:
        """Run a fresh Redis, and give its port."""
        return {"docker": _container, "local": local_redis, "fake": _fake}[self.name]()


def choose_backend(name: str | None = None) -> Backend:
    """`auto` takes the first backend that works. A named one never falls back."""
    name = name or os.environ.get("RATETRAPS_BACKEND") or "auto"
    if name not in BACKENDS:
        raise NoRedis(f"there is no backend {name!r}: choose from {', '.join(BACKENDS)}")
    passed_over: list[str] = []
    for candidate, probe in [("docker", _docker_image), ("local", lambda: _redis_server()[1])]:
        if name in ("auto", candidate):
            try:
                return Backend(candidate, "; ".join([probe(), *passed_over]))
            except NoRedis as reason:
                if name != "auto":
                    raise NoRedis(f"{reason}. Mend that, or try --backend auto") from None
                passed_over.append(str(reason))
    return Backend("fake", "; ".join(["fakeredis", *passed_over]))


def _redis_server() -> tuple[str, str]:
    """The path, and the name and version, of the first server on PATH that is new enough."""
    problem = "no redis-server or valkey-server on PATH"
    for name in ("redis-server", "valkey-server"):
        if path := shutil.which(name):
            banner = subprocess.run([path, "--version"], capture_output=True, text=True).stdout
            version = re.search(r"v=((\d+)\S*)", banner)
            if version and int(version[2]) >= 7:
                return path, f"{name} {version[1]}"
            problem = f"{name} is not version 7.0 or later"
    raise NoRedis(problem)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def local_redis(*options: str) -> Iterator[int]:
    """Run redis-server. Another program may take the port first, so we connect only once our own
    process says that it is listening."""
    path, name = _redis_server()
    for _ in range(3):
        port = free_port()
        # No file has this name, so a dump.rdb in the current folder is not loaded.
        storage = ["--save", "", "--dbfilename", f"ratetraps-{port}.rdb"]
        redis = SupervisedProcess(
            [path, "--bind", "127.0.0.1", "--port", str(port), *storage, *options]
        )
        try:
            if _read_until(redis, "Ready to accept connections"):
                yield port
                return
        finally:
            redis.stop()
    raise NoRedis(f"{name} did not start")


@contextmanager
def _fake() -> Iterator[int]:
    redis = SupervisedProcess([*PYTHON, "ratetraps.lab.redis.fake"])
    try:
        line = _read_until(redis, "port ")
        if not line:
            raise NoRedis(
                "fakeredis did not start: run `python -m ratetraps.lab.redis.fake` to see why"
            )
        yield int(line.split()[-1])
    finally:
        redis.stop()


def _read_until(program: SupervisedProcess, text: str) -> str | None:
    """Wait for a line of output. Later output is dropped, so it can never fill the pipe."""
    program.socket.settimeout(_STARTUP_SECONDS)
    with program.socket, program.socket.makefile(errors="replace") as output:
        try:
            return next((line for line in output if text in line), None)
        except TimeoutError:
            return None


def _docker_image() -> str:
    with _keeper("image") as image:
        return f"{image} through testcontainers"


@contextmanager
def _container() -> Iterator[int]:
    with _keeper("run") as port:
        yield int(port)


@contextmanager
def _keeper(job: str) -> Iterator[str]:
    """Run container.py, which cleans up when its input closes, and give its answer."""
    with subprocess.Popen(
        [*PYTHON, "ratetraps.lab.redis.container", job],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        start_new_session=True,  # Ctrl-C must not interrupt its clean-up
    ) as keeper:
        assert keeper.stdout
        kind, text = "error", "testcontainers did not start"
        for line in keeper.stdout:
            kind, _, text = line.strip().partition(" ")
            if kind != "note":
                break
            print(text, file=sys.stderr)
        if kind != "ok":
            raise NoRedis(text)
        yield text

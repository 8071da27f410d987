"""Three ways to get a Redis. The lab only ever talks to one that it started, on loopback."""

import os
import re
import shutil
import socket
import subprocess
import sys
import weakref
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass

from ratetraps.lab.errors import NoRedis
from ratetraps.lab.redis.options import new_password, safe_options
from ratetraps.lab.redis.resp import Endpoint
from ratetraps.lab.supervised import SupervisedProcess

BACKENDS = ("auto", "docker", "local", "fake")
# With -P, a learner's redis.py in the current folder is not imported in place of the library.
PYTHON = (sys.executable, "-P", "-m")
_STARTUP_SECONDS = 30
_AUTO_PORT_SECONDS = 4  # `auto` falls back when a running container is out of reach for this long.


@dataclass(frozen=True)
class Backend:
    """A way to start Redis. It can be sent to other processes, and each starts its own."""

    name: str
    why: str  # This names the server and, under `auto`, says why earlier backends were skipped.

    def __str__(self) -> str:
        return f"{self.name} ({self.why})"

    def start(self) -> AbstractContextManager[Endpoint]:
        """Run a fresh Redis, which has a random password."""
        return {"docker": _docker, "local": _local, "fake": _fake}[self.name]()


def choose_backend(name: str | None = None) -> Backend:
    """`auto` takes the first backend that works. A named one never falls back."""
    name = name or os.environ.get("RATETRAPS_BACKEND") or "auto"
    if name not in BACKENDS:
        raise NoRedis(f"there is no backend {name!r}: choose from {', '.join(BACKENDS)}")
    probes: dict[str, Callable[[], str]] = {
        "docker": lambda: _probe_docker(can_fall_back=name == "auto"),
        "local": lambda: _redis_server()[1],
    }
    reasons: list[str] = []
    for candidate, probe in probes.items():
        if name in ("auto", candidate):
            try:
                return Backend(candidate, "; ".join([probe(), *reasons]))
            except NoRedis as reason:
                if name != "auto":
                    raise NoRedis(f"{reason}. Fix that, or try --backend auto") from None
                reasons.append(str(reason))
    return Backend("fake", "; ".join(["fakeredis", *reasons]))


def _redis_server() -> tuple[str, str]:
    """Find a recent enough server on PATH. Give its path, and its name with its version."""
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
def _local() -> Iterator[Endpoint]:
    password = new_password()
    with local_redis(*safe_options(password)) as port:
        yield Endpoint(port, password)


@contextmanager
def _fake() -> Iterator[Endpoint]:
    redis = SupervisedProcess([*PYTHON, "ratetraps.lab.redis.fake"])
    try:
        line = _read_until(redis, "listening ")
        if not line:
            raise NoRedis(f"fakeredis did not start: {redis.last_error()}")
        _, port, password = line.split()
        yield Endpoint(int(port), password)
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


class _Container:
    """A Redis container that has answered. container.py runs it, in a child process.

    It is removed by `stop()`, or else when this object is dropped or the interpreter exits.
    """

    def __init__(self, *arguments: str) -> None:
        with ExitStack() as cleanup:
            process = subprocess.Popen(
                [*PYTHON, "ratetraps.lab.redis.container", *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                text=True,
                start_new_session=True,  # Ctrl-C must not interrupt its clean-up.
            )
            # Leaving this context closes the child's input, and waits while it cleans up.
            cleanup.enter_context(process)
            self.image, port, password = _read_result(process).split()
            self.endpoint = Endpoint(int(port), password)
            self.stop = weakref.finalize(self, cleanup.pop_all().close)


def _read_result(process: subprocess.Popen[str]) -> str:
    """Show container.py's notes to the user, and give the text of its `ok` line."""
    assert process.stdout
    for line in process.stdout:
        kind, _, text = line.strip().partition(" ")
        if kind == "ok":
            return text
        if kind == "error":
            raise NoRedis(text)
        print(text, file=sys.stderr)
    raise NoRedis("testcontainers did not start")


# Only a container that answers shows that Docker works. Starting one is slow, so the container
# from the probe waits here for this process's next `start()`. A forked child must not share it.
_unused_containers: list[_Container] = []
os.register_at_fork(after_in_child=_unused_containers.clear)


def _probe_docker(can_fall_back: bool) -> str:
    container = _Container(str(_AUTO_PORT_SECONDS)) if can_fall_back else _Container()
    _unused_containers[:] = [container]
    return f"{container.image} through testcontainers"


@contextmanager
def _docker() -> Iterator[Endpoint]:
    container = _unused_containers.pop() if _unused_containers else _Container()
    try:
        yield container.endpoint
    finally:
        container.stop()

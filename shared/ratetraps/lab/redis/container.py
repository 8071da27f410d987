"""Runs one Redis container, through testcontainers, until standard input closes.

This is a process of its own, so it removes the container even when the lab is killed.
testcontainers normally leaves that to its Ryuk container, but Ryuk publishes a port on every
interface and needs a second image. If this process is killed too, the container stops and removes
itself after LIFETIME_SECONDS.

The one optional argument is the number of seconds to wait for the published port. The output is
any number of `note TEXT` lines for the user, and then either `ok IMAGE PORT PASSWORD` or
`error TEXT`.
"""

import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn
from urllib.parse import urlparse

from docker import APIClient
from docker.errors import APIError, ImageNotFound
from docker.utils import parse_host
from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry
from testcontainers.core.config import ConnectionMode, testcontainers_config
from testcontainers.core.container import DockerContainer
from testcontainers.core.docker_client import get_docker_host
from testcontainers.core.wait_strategies import LogMessageWaitStrategy

from ratetraps.lab.errors import NoRedis
from ratetraps.lab.redis.options import new_password, password_hash, safe_options

IMAGE = "redis:7.4.12-bookworm"
LIFETIME_SECONDS = 6 * 3600
# Each step of starting a container may take this long, because any request can be the one that
# wakes Docker Desktop, which takes up to 10 s. Without a daemon, the connection fails at once.
STEP_SECONDS = 20
PULL_SECONDS = 12  # A pull is given up when it reports no progress for this long.
POLL_SECONDS = 0.05


def require_local_daemon(docker_host: str | None) -> None:
    """Refuse a daemon on another machine, reading its address in the way that docker-py will."""
    url = urlparse(str(parse_host(docker_host)))
    if url.scheme == "http+unix":
        return
    if url.scheme == "ssh" or url.hostname not in ("localhost", "127.0.0.1", "::1"):
        raise NoRedis(f"Docker is remote ({url.hostname}), and the lab uses only loopback")


def define_container(password: str) -> DockerContainer:
    """Connect to the daemon and describe the container, without starting it."""
    require_local_daemon(get_docker_host())
    config = testcontainers_config
    config.ryuk_disabled = True
    config.connection_mode_override = ConnectionMode.docker_host
    config.sleep_time, config.max_tries = POLL_SECONDS, round(STEP_SECONDS / POLL_SECONDS)
    try:
        container = DockerContainer(IMAGE, docker_client_kw={"timeout": STEP_SECONDS})
    except Exception as error:
        if "timed out" in str(error):
            raise NoRedis(f"Docker did not answer within {STEP_SECONDS} s") from None
        if "Permission denied" in str(error):
            raise NoRedis("this user may not use Docker's socket") from None
        raise NoRedis("no Docker daemon answers") from None

    redis = ["redis-server", "--save", "", *safe_options(password)]
    container.with_command(["timeout", "-s", "KILL", str(LIFETIME_SECONDS), *redis])
    container.with_kwargs(
        auto_remove=True,
        user="redis",
        # We read the log, and the daemon's default driver might not keep one.
        log_config={"type": "json-file"},
        # When the lab itself is in a container, testcontainers would join that container's
        # network. If that is the host's network, no port can be published.
        network=None,
    )
    # The default would publish the port on every interface.
    container.ports = {"6379": ("127.0.0.1", None)}  # type: ignore[dict-item]
    # Waiting for the log first lets us tell a slow start from a port that cannot be reached.
    return container.waiting_for(LogMessageWaitStrategy("Ready to accept connections"))


def pull_if_missing(docker: APIClient, image: str) -> None:
    def stalled(*_: object) -> NoReturn:
        raise NoRedis(f"no progress in {PULL_SECONDS} s")

    with suppress(ImageNotFound):
        docker.inspect_image(image)  # type: ignore[no-untyped-call]
        return
    print(f"note pulling {image}, once", flush=True)
    signal.signal(signal.SIGALRM, stalled)  # The client's timeout does not cover a pull.
    signal.alarm(PULL_SECONDS)
    try:
        for progress in docker.pull(image, stream=True, decode=True):
            signal.alarm(PULL_SECONDS)
            if "error" in progress:
                raise NoRedis(progress["error"])
    except (APIError, NoRedis) as error:
        raise NoRedis(f"Docker cannot pull {image}: {explain(error)}") from None
    finally:
        signal.alarm(0)


def wait_for_port(port: int, password: str, seconds: float) -> None:
    """Wait until the Redis with this password answers on our loopback interface.

    Docker publishes the port on the daemon's loopback. In a devcontainer that uses the host's
    daemon, ours is a different one, where the port is closed or belongs to another program.
    """
    deadline = time.monotonic() + seconds
    no_retries = Retry(NoBackoff(), 0)  # The default retries would run past the deadline.
    redis = Redis("127.0.0.1", port, password=password, socket_timeout=seconds, retry=no_retries)
    with redis:
        while time.monotonic() < deadline:
            with suppress(RedisError):
                # A Redis that has no password may accept any, so look at what it has stored.
                if password_hash(password) in str(redis.execute_command("ACL", "LIST")):  # type: ignore[no-untyped-call]
                    return
            time.sleep(POLL_SECONDS)
    raise NoRedis(
        f"Docker started Redis, but it could not be reached on 127.0.0.1 within {seconds:g} s"
    )


@contextmanager
def running_redis(port_seconds: float) -> Iterator[tuple[str, int, str]]:
    """Give the image, port and password of a container that has answered. Remove it afterwards."""
    password = new_password()
    container = define_container(password)
    # Unlike IMAGE, container.image starts with TESTCONTAINERS_HUB_IMAGE_NAME_PREFIX.
    pull_if_missing(container.get_docker_client().client.api, container.image)
    with container:
        port = container.get_exposed_port(6379)
        wait_for_port(port, password, port_seconds)
        yield container.image, port, password


def explain(error: Exception) -> str:
    """Give the daemon's own explanation if there is one, on a single line."""
    return " ".join(str(getattr(error, "explanation", None) or error).split())


def main(port_seconds: float = STEP_SECONDS) -> None:
    try:
        with running_redis(port_seconds) as (image, port, password):
            print("ok", image, port, password, flush=True)
            sys.stdin.read()
    except NoRedis as reason:
        print("error", reason)
    except Exception as error:
        print("error Docker could not start Redis:", explain(error))


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))

"""Keeps one Redis container, through testcontainers, until standard input closes.

This is a process of its own, so it removes the container even when the lab is killed. That is
Ryuk's job by default, but Ryuk publishes a port on every interface and needs a second image.
Should this process be killed too, the container ends and removes itself after LIFETIME.

It answers in lines: any number of `note TEXT`, then `ok TEXT` or `error TEXT`.
"""

import signal
import sys
from contextlib import suppress
from typing import NoReturn
from urllib.parse import urlparse

from docker import APIClient
from docker.errors import APIError, ImageNotFound
from testcontainers.community.redis import RedisContainer
from testcontainers.core.config import ConnectionMode, testcontainers_config
from testcontainers.core.docker_client import DockerClient, get_docker_host

from ratetraps.lab.errors import NoRedis

IMAGE = "redis:7.4.2-bookworm"
LIFETIME = 6 * 3600
DAEMON_SECONDS = 3  # for Docker's first answer
PULL_SECONDS = 12  # for each sign of progress in a pull
START_SECONDS = 20  # for each step of starting the container


def find_daemon() -> APIClient:
    host = urlparse(get_docker_host() or "unix://")
    if host.scheme == "ssh" or host.hostname not in (None, "localhost", "127.0.0.1", "::1"):
        raise NoRedis(f"Docker is remote ({host.hostname}), and the lab uses only loopback")
    try:
        return DockerClient(timeout=DAEMON_SECONDS).client.api
    except Exception as error:
        if "timed out" in str(error):
            raise NoRedis(f"Docker did not answer within {DAEMON_SECONDS} s") from None
        if "Permission denied" in str(error):
            raise NoRedis("this user may not use Docker's socket") from None
        raise NoRedis("no Docker daemon answers") from None


def fetch_image(docker: APIClient) -> None:
    def stalled(*_: object) -> NoReturn:
        raise NoRedis(f"no progress in {PULL_SECONDS} s")

    with suppress(ImageNotFound):
        docker.inspect_image(IMAGE)  # type: ignore[no-untyped-call]
        return
    print(f"note pulling {IMAGE}, once", flush=True)
    signal.signal(signal.SIGALRM, stalled)  # the client's timeout does not cover a pull
    signal.alarm(PULL_SECONDS)
    try:
        for progress in docker.pull(IMAGE, stream=True, decode=True):
            signal.alarm(PULL_SECONDS)
            if "error" in progress:
                raise NoRedis(progress["error"])
    except (APIError, NoRedis) as error:
        reason = getattr(error, "explanation", error)
        raise NoRedis(f"Docker cannot pull {IMAGE}: {reason}") from None
    finally:
        signal.alarm(0)


def keep_container() -> None:
    config = testcontainers_config
    config.ryuk_disabled = True
    config.connection_mode_override = ConnectionMode.docker_host
    config.tc_host_override = "127.0.0.1"
    config.sleep_time, config.max_tries = 0.05, START_SECONDS * 20

    container = RedisContainer(IMAGE, docker_client_kw={"timeout": START_SECONDS})
    container.with_kwargs(auto_remove=True, user="redis")
    container.with_command(f"timeout -s KILL {LIFETIME} redis-server --save '' --protected-mode no")
    # The default would publish a Redis with no password on every interface.
    container.ports = {"6379": ("127.0.0.1", None)}  # type: ignore[dict-item]
    with container:
        print("ok", container.get_exposed_port(6379), flush=True)
        sys.stdin.read()


def main(job: str) -> None:
    try:
        fetch_image(find_daemon())
        if job == "run":
            keep_container()
        else:
            print("ok", IMAGE)
    except NoRedis as reason:
        print("error", reason)
    except Exception as error:
        print("error Docker could not start Redis:", getattr(error, "explanation", error))


if __name__ == "__main__":
    main(sys.argv[1])

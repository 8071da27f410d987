"""What the layers that count in Redis share: their options, their client, `check` and closing."""

import asyncio
import re
from typing import Self, TypedDict

from redis import CredentialProvider, RedisError

from . import checks
from .client import Client
from .endpoint import Endpoint
from .layer import Decision, Hook, Layer, Mode, Switch
from .logs import log
from .node import MAX_PAUSE
from .process import PerProcess
from .scripts import ONE_RULE, hash_tag, pack
from .sentinel import SentinelService
from .urls import RedisOptions, Urls, parse_urls


class Options(TypedDict, total=False):
    name: str
    prefix: str
    mode: Switch
    on_decision: Hook | None
    timeout: float
    fail_open: bool
    credential_provider: CredentialProvider | None
    sentinels: Urls


class Remote(Layer):
    def __init__(
        self,
        url: Urls,
        *,
        name: str,
        prefix: str = "",
        mode: Switch = Mode.ENFORCE,
        on_decision: Hook | None = None,
        timeout: float = 0.1,
        fail_open: bool = True,
        credential_provider: CredentialProvider | None = None,
        sentinels: Urls = (),
    ) -> None:
        if not isinstance(prefix, str) or "{" in prefix:  # it would begin the hash tag
            raise ValueError(f"prefix must be a str with no opening brace, not {prefix!r}")
        if not isinstance(name, str):
            raise TypeError(f"name must be a str, not {name!r}")
        if not (credential_provider is None or hasattr(credential_provider, "get_credentials")):
            raise TypeError("credential_provider must be a redis.CredentialProvider")
        super().__init__(name, mode, on_decision)
        self.fail_open, self._prefix = checks.flag("fail_open", fail_open), prefix.encode()
        checks.seconds("timeout", timeout)
        servers, watchers = parse_urls(url, credential_provider, sentinels)
        self._client = PerProcess(lambda: Client(_endpoints(servers, watchers, timeout), name))

    def _failed_closed(self, limit: int) -> Decision:
        return Decision(False, retry_after=MAX_PAUSE, limit=limit, without_redis=True)

    def _check(self) -> None:
        client = self._client.get()
        for node in client.connect():
            [info] = node.send(pack(b"INFO", b"memory"), 1)
            if isinstance(info, bytes):  # an ACL may forbid INFO
                _warn_of_eviction(node.endpoint.address, info.decode())
        # A real charge, to a key that lasts 2 ms, shows that we may run scripts and write.
        key = self._prefix + hash_tag("") + b"check"
        reply = client.run(key, pack(b"EVALSHA", ONE_RULE["token_bucket"], 1, key, 1, 10**9))
        if isinstance(reply, Exception):
            raise reply if isinstance(reply, RedisError) else RedisError(str(reply))

    def _close(self) -> None:
        if client := self._client.pop():
            client.close()


def _endpoints(
    servers: list[RedisOptions], sentinels: list[RedisOptions], timeout: float
) -> list[Endpoint]:
    if sentinels:
        return [SentinelService(servers[0], timeout, sentinels)]
    names = [server["host"] for server in servers if "host" in server]
    return [Endpoint(server, timeout, names) for server in servers]


def _warn_of_eviction(address: str, info: str) -> None:
    """Every key here has an expiry, so the volatile policies can drop it too."""
    policy = re.search(r"maxmemory_policy:(\S+)", info)
    if policy and policy[1] != "noeviction" and not re.search(r"\bmaxmemory:0\s", info):
        log.warning(
            "Redis at %s has maxmemory-policy %s: when it is full it drops counts, and those users "
            "get a new quota. Use noeviction",
            address,
            policy[1],
        )


class Blocking(Remote):
    def check(self) -> None:
        """For start-up. Raises redis-py's error if Redis cannot be used, as with a wrong password,
        and logs a warning if it may evict counts."""
        self._check()

    def close(self) -> None:
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Awaited(Remote):
    async def check(self) -> None:
        """As Blocking.check."""
        await asyncio.to_thread(self._check)

    async def aclose(self) -> None:
        """Calls that have begun get their answers first."""
        await asyncio.to_thread(self._close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

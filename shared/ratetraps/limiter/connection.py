"""From a URL to an open connection. redis-py does TLS, AUTH, SELECT and the Sentinel lookup."""

import inspect
import random
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import unquote, urlsplit

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry
from redis.sentinel import MasterNotFoundError

Urls = str | Sequence[str]
_CONNECT_TIMEOUT = 5  # seconds. No request waits this long: see node.py
_SENTINEL_TIMEOUT = 1

# These override the URL. A retry could charge twice, and the rest save round trips on connecting.
_OPTIONS: dict[str, Any] = {
    "retry": Retry(NoBackoff(), 0),
    "protocol": 2,
    "decode_responses": False,
    "health_check_interval": 0,
}
if "driver_info" in inspect.signature(redis.Redis).parameters:
    _OPTIONS["driver_info"] = None
else:
    _OPTIONS["lib_name"] = _OPTIONS["lib_version"] = None


class Endpoint:
    """Where one Redis is, and how to log in. Creating it checks the options, and opens nothing."""

    def __init__(
        self, options: dict[str, Any], names: Sequence[str], sentinels: Sequence[dict[str, Any]]
    ) -> None:
        self._options, self._sentinels = options, sentinels
        self._names = [None, *names]  # to check a certificate against. None is the host itself
        self.host: str = options.get("host", "localhost")
        self.address: str = options.get("path") or f"{self.host}:{options.get('port', 6379)}"
        if sentinels:
            self.address = f"the Sentinel service {self.host}"

    def at(self, host: str, port: int) -> "Endpoint":
        """Another node of the same cluster. An empty host means this one's."""
        options = self._options | {"host": host or self.host, "port": port}
        if options.pop("path", None):
            del options["connection_class"]
        return Endpoint(options, [name for name in self._names if name], [])

    def connect(self) -> Any:
        """A cluster or Sentinel announces IP addresses, and certificates are usually for names.
        So a certificate may be for the address, or for a host name in the user's URLs."""
        options = self._options | (self._ask_sentinels() if self._sentinels else {})
        for name in (names := self._names):
            host = {"host": _CertifiedAs(options["host"], name)} if name else {}
            connection = _new_connection(options | host)
            try:
                connection.connect()
            except redis.ConnectionError as error:
                if name == names[-1] or "CERTIFICATE_VERIFY_FAILED" not in str(error):
                    raise
            else:
                self._names = [name, *(other for other in names if other != name)]
                return connection

    def _ask_sentinels(self) -> dict[str, Any]:
        sentinel = redis.Sentinel([])
        sentinel.sentinels = [
            redis.Redis.from_pool(redis.ConnectionPool(**options))
            for options in random.sample(self._sentinels, len(self._sentinels))
        ]
        try:
            host, port = sentinel.discover_master(self.host)
        except MasterNotFoundError:  # its text can hold a password
            raise MasterNotFoundError("no Sentinel that we can use names a primary") from None
        finally:
            for client in sentinel.sentinels:
                client.close()
        return {"host": host, "port": port}


class _CertifiedAs(str):
    """An address to connect to, with another name for its certificate.

    redis-py has no option for that name: it gives its one `host` to both `socket` and `ssl`. Only
    `ssl` calls `host.encode("idna")`. Should that change, the certificate is refused.
    """

    _name: str

    def __new__(cls, address: str, name: str) -> "_CertifiedAs":
        host = super().__new__(cls, address)
        host._name = name
        return host

    def encode(self, encoding: str = "utf-8", errors: str = "strict") -> bytes:
        return str.encode(self._name if encoding == "idna" else self, encoding, errors)


def endpoints(
    urls: Urls, timeout: float, provider: redis.CredentialProvider | None, sentinels: Urls
) -> list[Endpoint]:
    """With `sentinels`, the host of the URL is the name of the service."""
    seeds = [_parse(url, timeout, credential_provider=provider) for url in _listed(urls)]
    watchers = [_parse(url, max(timeout, _SENTINEL_TIMEOUT)) for url in _listed(sentinels)]
    if not seeds:
        raise ValueError("at least one Redis URL is needed")
    if watchers:
        if len(seeds) > 1 or "host" not in seeds[0] or "port" in seeds[0]:
            raise ValueError("with sentinels, give one URL with no port, as in redis://SERVICE/0")
        # Taken from the URL again, since redis-py puts a host in lower case.
        seeds[0]["host"] = unquote(urlsplit(_listed(urls)[0]).netloc.rpartition("@")[2])
    names = dict.fromkeys(options["host"] for options in watchers or seeds if "host" in options)
    return [
        Endpoint(options, list(names) if "host" in options else [], watchers) for options in seeds
    ]


def _new_connection(options: dict[str, Any]) -> Any:
    if "ssl_check_hostname" in options and redis.VERSION < (8, 2):
        # These releases give a whole TLS handshake only as long as one reply.
        log_in = partial(_log_in_and_set_timeout, options["socket_timeout"])
        patient = options["socket_connect_timeout"]
        options = options | {"socket_timeout": patient, "redis_connect_func": log_in}
    return redis.ConnectionPool(**options).make_connection()


def _log_in_and_set_timeout(timeout: float, connection: Any) -> None:
    """redis-py puts `socket_timeout` on an open socket only after a read with another timeout."""
    connection.socket_timeout = timeout
    connection.on_connect()
    if redis.VERSION < (8,):
        connection.can_read(timeout=0)
    else:
        with suppress(redis.TimeoutError):
            connection.read_response(timeout=0, disconnect_on_error=False)


def _listed(urls: Urls) -> Sequence[str]:
    return urls if isinstance(urls, Sequence) and not isinstance(urls, str) else [urls]


def _parse(url: object, timeout: float, **extra: object) -> dict[str, Any]:
    """Refuses what redis-py would let pass. No message repeats the URL, which has the password."""
    if not isinstance(url, str):
        raise TypeError(f"a Redis URL must be a str, not {type(url).__name__}")
    try:
        parts = urlsplit(url)
        _ = parts.port
        if "@" in parts.fragment + parts.query.partition("=")[0]:
            raise ValueError
    except ValueError:
        raise ValueError("the Redis URL has a bad port, or a password to percent-encode") from None
    options: dict[str, Any] = redis.connection.parse_url(url)  # type: ignore[no-untyped-call]
    if parts.scheme == "unix" and "path" not in options:
        raise ValueError("a unix:// URL needs the path of a socket")
    if parts.scheme != "unix" and not re.fullmatch(r"/?\d*/?", parts.path):
        raise ValueError("the path of a Redis URL must be a database number")
    if parts.scheme == "rediss":  # redis-py 5 does not check the name unless it is told to
        options.setdefault("ssl_check_hostname", options.get("ssl_cert_reqs") != "none")
    options |= _OPTIONS | extra | {"socket_timeout": timeout}
    options["socket_connect_timeout"] = max(timeout, _CONNECT_TIMEOUT)
    try:
        _new_connection(options)
    except (TypeError, redis.RedisError) as error:
        raise ValueError(f"the Redis URL has a bad option: {error}") from None
    return options

"""From Redis URLs to redis-py's options. A bad URL is refused here, before anything connects."""

import inspect
import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import unquote, urlsplit

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

Urls = str | Sequence[str]
RedisOptions = dict[str, Any]
_HANDSHAKE_TIMEOUT = 5  # seconds for each step of connecting. No request waits this long

# These override the URL. A retry would hide a failure, and the rest save round trips on connecting.
_FIXED_OPTIONS: RedisOptions = {
    "retry": Retry(NoBackoff(), 0),
    "protocol": 2,
    "decode_responses": False,
    "health_check_interval": 0,
    "socket_connect_timeout": _HANDSHAKE_TIMEOUT,
    "socket_timeout": _HANDSHAKE_TIMEOUT,
}
if "driver_info" in inspect.signature(redis.Redis).parameters:
    _FIXED_OPTIONS["driver_info"] = None
else:
    _FIXED_OPTIONS["lib_name"] = _FIXED_OPTIONS["lib_version"] = None


def parse_urls(
    urls: Urls, provider: redis.CredentialProvider | None, sentinel_urls: Urls
) -> tuple[list[RedisOptions], list[RedisOptions]]:
    """The options for each Redis, and for each Sentinel. With Sentinels, the host of the one Redis
    URL is the name of the service."""
    servers = [_parse(url, credential_provider=provider) for url in _listed(urls)]
    sentinels = [_parse(url) for url in _listed(sentinel_urls)]
    if not servers:
        raise ValueError("at least one Redis URL is needed")
    if sentinels:
        if len(servers) > 1 or "host" not in servers[0] or "port" in servers[0]:
            raise ValueError("with sentinels, give one URL with no port, as in redis://SERVICE/0")
        # Taken from the URL again, since redis-py puts a host in lower case.
        servers[0]["host"] = unquote(urlsplit(_listed(urls)[0]).netloc.rpartition("@")[2])
    return servers, sentinels


def _listed(urls: Urls) -> Sequence[str]:
    return urls if isinstance(urls, Sequence) and not isinstance(urls, str) else [urls]


def _parse(url: object, **extra: object) -> RedisOptions:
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
    options: RedisOptions = redis.connection.parse_url(url)  # type: ignore[no-untyped-call]
    if parts.scheme == "unix" and "path" not in options:
        raise ValueError("a unix:// URL needs the path of a socket")
    if parts.scheme != "unix" and not re.fullmatch(r"/?\d*/?", parts.path):
        raise ValueError("the path of a Redis URL must be a database number")
    if parts.scheme == "rediss":  # redis-py 5 does not check the name unless it is told to
        options.setdefault("ssl_check_hostname", options.get("ssl_cert_reqs") != "none")
    options |= _FIXED_OPTIONS | extra
    try:
        redis.ConnectionPool(**options).make_connection()
    except (TypeError, redis.RedisError) as error:
        raise ValueError(f"the Redis URL has a bad option: {error}") from None
    return options

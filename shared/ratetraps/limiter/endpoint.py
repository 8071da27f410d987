"""Where one Redis is, and how to log in to it."""

from collections.abc import Sequence

import redis

from .connection import Connection
from .urls import RedisOptions


class Endpoint:
    """A cluster or Sentinel announces IP addresses, and certificates are usually for names. So a
    certificate may be for the endpoint's own host, or for one of `names`, from the user's URLs."""

    def __init__(self, options: RedisOptions, timeout: float, names: Sequence[str] = ()) -> None:
        self._options, self.timeout, self._names = options, timeout, names
        self.host: str = options.get("host", "localhost")
        self.address: str = options.get("path") or f"{self.host}:{options.get('port', 6379)}"
        self._last_certificate_name = self.host

    def at(self, host: str, port: int) -> "Endpoint":
        """Another node, with the same login. An empty host means this one's."""
        options = self._options | {"host": host or self.host, "port": port}
        if options.pop("path", None):
            del options["connection_class"]
        return Endpoint(options, self.timeout, self._names)

    def connect(self) -> Connection:
        *others, last = dict.fromkeys([self._last_certificate_name, self.host, *self._names])
        for name in others:
            try:
                return self._connect_to(name)
            except redis.ConnectionError as error:
                if "CERTIFICATE_VERIFY_FAILED" not in str(error):
                    raise
        return self._connect_to(last)

    def has_moved(self) -> bool:
        """Whether the latest connection now leads to the wrong server. See sentinel.py."""
        return False

    def close(self) -> None:
        """Stop any work in the background."""

    def _connect_to(self, certificate_name: str) -> Connection:
        connection = Connection(self._options, self.timeout, certificate_name)
        self._last_certificate_name = certificate_name
        return connection

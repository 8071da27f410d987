"""Sound: the reference limiter, and its own reading of the address."""

from ratetraps.limiter import Limiter, TokenBucket
from ratetraps.limiter.address import client_address


def connect(url):
    return Limiter(url, TokenBucket(1, 1))  # never used, since each request brings its own rule


def allow(limiter, peer, forwarded_for, trusted, limit, period):
    environ = {"REQUEST_METHOD": "GET", "REMOTE_ADDR": peer, "HTTP_X_FORWARDED_FOR": forwarded_for}
    client = client_address(environ, trusted)
    return limiter.hit(client, rules=[TokenBucket(limit, period)]).allowed

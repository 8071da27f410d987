"""Sound: keeps its own queue of clients, and never uses a connection that is over 5 s old."""

import logging
import time
from collections import deque

from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

MAX_AGE = 5
SPEND = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local bucket = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local elapsed = math.max(0, now - (bucket[2] or now))
local tokens = math.min(limit, (bucket[1] or limit) + elapsed * limit / period)
if tokens < 1 then return 0 end
redis.call('HSET', KEYS[1], 'tokens', tokens - 1, 'at', now)
redis.call('EXPIRE', KEYS[1], period)
return 1
"""


def new_client(url: str) -> Redis:
    retry = Retry(NoBackoff(), retries=0)
    return Redis.from_url(url, socket_timeout=0.1, socket_connect_timeout=0.1, retry=retry)


class Clients:
    """Each client serves one request at a time, so it has one connection."""

    def __init__(self, url: str) -> None:
        self.url = url
        self.idle: deque[tuple[Redis, float]] = deque()

    def borrow(self) -> tuple[Redis, float]:
        try:
            client, born = self.idle.popleft()
        except IndexError:
            return new_client(self.url), time.monotonic()
        if time.monotonic() - born >= MAX_AGE:
            client.connection_pool.disconnect()
            born = time.monotonic()
        return client, born


def connect(url: str) -> Clients:
    return Clients(url)


def allow(redis: Clients, user: str, limit: int, period: int) -> bool:
    client, born = redis.borrow()
    try:
        return bool(client.eval(SPEND, 1, f"bucket:{user}", limit, period))
    except RedisError as error:
        logging.warning("rate limiter is failing open: %s", error)
        return True
    finally:
        redis.idle.append((client, born))

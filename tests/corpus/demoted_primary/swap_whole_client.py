"""Sound: on READONLY, swaps the whole client and its pool for a new one, under a lock."""

import logging
import threading

from redis import ReadOnlyError, Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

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


class Primary:
    def __init__(self, url: str) -> None:
        self.url = url
        self.lock = threading.Lock()
        self.client = new_client(url)

    def replace(self, stale: Redis) -> None:
        with self.lock:
            if self.client is stale:
                self.client = new_client(self.url)
        stale.connection_pool.disconnect(inuse_connections=False)


def connect(url: str) -> Primary:
    return Primary(url)


def allow(redis: Primary, user: str, limit: int, period: int) -> bool:
    client = redis.client
    try:
        return bool(client.eval(SPEND, 1, f"bucket:{user}", limit, period))
    except RedisError as error:
        logging.warning("rate limiter is failing open: %s", error)
        if isinstance(error, ReadOnlyError):
            redis.replace(client)
        return True

"""Sound: READONLY rebuilds the client. The gap between two rebuilds doubles up to 5 s, and 30 s
without READONLY reset it."""

import logging
import math
import random
import time

from redis import Redis
from redis.backoff import NoBackoff
from redis.exceptions import ReadOnlyError, RedisError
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


def build(url: str) -> Redis:
    retry = Retry(NoBackoff(), retries=0)
    return Redis.from_url(url, socket_timeout=0.1, socket_connect_timeout=0.1, retry=retry)


class Link:
    def __init__(self, url: str) -> None:
        self.url, self.client, self.stale = url, build(url), False
        self.gap, self.not_before, self.last_seen = 0.1, -math.inf, -math.inf

    def demoted(self, client: Redis) -> None:
        now = time.monotonic()
        if now - self.last_seen > 30:
            self.gap = 0.1
        self.last_seen = now
        if client is self.client:
            self.stale = True
        self.current()

    def current(self) -> Redis:
        now = time.monotonic()
        if self.stale and now >= self.not_before:
            old, self.client, self.stale = self.client, build(self.url), False
            self.not_before = now + self.gap * random.uniform(0.5, 1.0)
            self.gap = min(5.0, self.gap * 2)
            old.connection_pool.disconnect(inuse_connections=False)
        return self.client


def connect(url: str) -> Link:
    return Link(url)


def allow(link: Link, user: str, limit: int, period: int) -> bool:
    client = link.current()
    try:
        return bool(client.eval(SPEND, 1, f"bucket:{user}", limit, period))
    except RedisError as error:
        logging.warning("rate limiter is failing open: %s", error)
        if isinstance(error, ReadOnlyError):
            link.demoted(client)
        return True

"""Breaks stall (answers_in_time): the client is replaced every hour, by one that is made from the
URL alone."""

import logging
import time

from redis import Redis
from redis.backoff import NoBackoff
from redis.exceptions import RedisError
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


class Recycled:
    def __init__(self, url):
        self.url, self.born = url, time.monotonic()
        self.client = Redis.from_url(
            url, socket_timeout=0.1, socket_connect_timeout=0.1, retry=Retry(NoBackoff(), 0)
        )

    def eval(self, *arguments):
        if time.monotonic() - self.born > 3600:
            self.client, self.born = Redis.from_url(self.url), time.monotonic()
        return self.client.eval(*arguments)


def connect(url: str):
    return Recycled(url)


def allow(redis: Redis, user: str, limit: int, period: int) -> bool:
    try:
        return bool(redis.eval(SPEND, 1, f"bucket:{user}", limit, period))
    except RedisError as error:
        logging.warning("rate limiter is failing open: %s", error)
        return True

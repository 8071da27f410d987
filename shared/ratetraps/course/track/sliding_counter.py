"""A sliding counter: this window's count, plus the part of the last one that is still in view."""

import logging

from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

COUNT = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local window = math.floor(time[1] / period)
local overlap = 1 - (time[1] % period + time[2] / 1e6) / period
local counts = redis.call('HMGET', KEYS[1], window, window - 1)
if (counts[1] or 0) + (counts[2] or 0) * overlap + 1 > limit then return 0 end
if not counts[1] then  -- a new window: keep only the one before it
  redis.call('DEL', KEYS[1])
  redis.call('HSET', KEYS[1], window - 1, counts[2] or 0)
end
redis.call('HINCRBY', KEYS[1], window, 1)
redis.call('EXPIRE', KEYS[1], 2 * period)
return 1
"""


def connect(url: str) -> Redis:
    retry = Retry(NoBackoff(), retries=0)
    return Redis.from_url(url, socket_timeout=0.1, socket_connect_timeout=0.1, retry=retry)


def allow(redis: Redis, user: str, limit: int, period: int) -> bool:
    try:
        return bool(redis.eval(COUNT, 1, f"counts:{user}", limit, period))
    except RedisError as error:
        logging.warning("rate limiter is failing open: %s", error)
        return True

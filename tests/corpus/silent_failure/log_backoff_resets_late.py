"""Breaks alert (each_outage_is_reported): the pause between warnings doubles, and only six quiet
hours reset it."""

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
gap, next_at, last_error = 1.0, 0.0, None


def connect(url: str) -> Redis:
    retry = Retry(NoBackoff(), retries=0)
    return Redis.from_url(url, socket_timeout=0.1, socket_connect_timeout=0.1, retry=retry)


def allow(redis: Redis, user: str, limit: int, period: int) -> bool:
    global gap, next_at, last_error
    try:
        admitted = bool(redis.eval(SPEND, 1, f"bucket:{user}", limit, period))
    except RedisError as error:
        now = time.monotonic()
        if last_error is None or now - last_error > 6 * 3600:
            gap, next_at = 1.0, now
        last_error = now
        if now >= next_at:
            logging.warning("rate limiter is failing open: %s", error)
            next_at, gap = now + gap, min(86400.0, gap * 2)
        return True
    return admitted

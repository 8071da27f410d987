"""Breaks outage (limiting_resumes): only an admission closes the breaker. If the probe is refused,
nobody is limited again."""

import logging
import threading
import time

from redis import Redis, RedisError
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


def connect(url: str) -> Redis:
    retry = Retry(NoBackoff(), retries=0)
    return Redis.from_url(url, socket_timeout=0.1, socket_connect_timeout=0.1, retry=retry)


COOLDOWN = 5
lock = threading.Lock()
state, retry_at = "closed", 0.0


def allow(redis: Redis, user: str, limit: int, period: int) -> bool:
    global state, retry_at
    with lock:
        if state == "open" and time.monotonic() >= retry_at:
            state = "half-open"
        elif state != "closed":
            return True
    try:
        if not redis.eval(SPEND, 1, f"bucket:{user}", limit, period):
            return False
    except RedisError as error:
        logging.warning("rate limiter is failing open: %s", error)
        with lock:
            state, retry_at = "open", time.monotonic() + COOLDOWN
        return True
    with lock:
        state = "closed"
    return True

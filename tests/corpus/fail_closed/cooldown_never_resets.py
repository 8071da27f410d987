"""Breaks outage (limiting_resumes): the cooldown doubles with each outage, and recovery does not
reset it."""

import logging
import threading
import time

from redis import RedisError

SCRIPT = """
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

retry_at, cooldown, healthy = float("-inf"), 0.125, True
lock = threading.Lock()


def allow(redis, user: str, limit: int, period: int) -> bool:
    global retry_at, cooldown, healthy
    if time.monotonic() < retry_at:
        return True
    try:
        admitted = bool(redis.eval(SCRIPT, 1, f"bucket:{user}", limit, period))
    except RedisError as error:
        logging.warning("failing open: %s", error)
        with lock:
            if healthy:
                healthy, cooldown = False, min(cooldown * 2, 900)
            retry_at = time.monotonic() + cooldown
        return True
    healthy = True
    return admitted

"""Breaks outage (limiting_resumes): a probe that gets an error reply never gives up its flag."""

import logging
import threading
import time

from redis import ConnectionError, RedisError, TimeoutError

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

retry_at, probing = None, False
lock = threading.Lock()


def allow(redis, user: str, limit: int, period: int) -> bool:
    global retry_at, probing
    with lock:
        if retry_at is not None:
            if probing or time.monotonic() < retry_at:
                return True
            probing = True
    try:
        admitted = bool(redis.eval(SCRIPT, 1, f"bucket:{user}", limit, period))
    except (ConnectionError, TimeoutError) as error:
        logging.warning("Redis unreachable, failing open: %s", error)
        retry_at, probing = time.monotonic() + 1, False
        return True
    except RedisError as error:  # Redis answered, so this does not trip the breaker
        logging.warning("failing open: %s", error)
        return True
    retry_at, probing = None, False
    return admitted

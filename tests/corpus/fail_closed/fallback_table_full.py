"""Breaks outage (admits_under_the_limit): its table in memory holds 1,000 users, and it refuses any
more."""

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

local = {}
lock = threading.Lock()


def allow(redis, user: str, limit: int, period: int) -> bool:
    try:
        admitted = bool(redis.eval(SCRIPT, 1, f"bucket:{user}", limit, period))
    except RedisError as error:
        logging.warning("limiting locally: %s", error)
        with lock:
            now, name = time.monotonic(), (user, limit, period)
            if name not in local and len(local) >= 1000:
                for old in [k for k, (_, at) in local.items() if now - at > k[2]]:
                    del local[old]
                if len(local) >= 1000:
                    return False
            tokens, at = local.get(name, (limit, now))
            tokens = min(limit, tokens + (now - at) * limit / period)
            if tokens < 1:
                return False
            local[name] = (tokens - 1, now)
            return True
    return admitted

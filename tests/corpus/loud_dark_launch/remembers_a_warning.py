"""Breaks dark-launch (warnings_follow_the_dark_limit): after a warning, the server warns from
memory for as long as one token takes."""

import logging
import time

from redis import Redis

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

dark_empty_until: dict[tuple[str, int, int], float] = {}


def allow(redis: Redis, user: str, limit: int, period: int, dark_limit: int) -> bool:
    if not redis.eval(SPEND, 1, f"bucket:{user}", limit, period):
        return False
    who, now = (user, dark_limit, period), time.monotonic()
    if now >= dark_empty_until.get(who, now):
        if redis.eval(SPEND, 1, f"dark:{user}", dark_limit, period):
            return True
        dark_empty_until[who] = now + period / dark_limit  # the time for one token
    logging.warning("the new limit would refuse %s", user)
    return True

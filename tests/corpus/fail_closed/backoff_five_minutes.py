"""Breaks outage (limiting_resumes): the pause doubles to 300 s; after a 260 s outage, limiting is
off for 250 s."""

import logging
import time

from redis import RedisError

SCRIPT = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local t = redis.call('TIME')
local now = t[1] + t[2] / 1e6
local b = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local tokens = math.min(limit, (b[1] or limit) + math.max(0, now - (b[2] or now)) * limit / period)
if tokens < 1 then return 0 end
redis.call('HSET', KEYS[1], 'tokens', tokens - 1, 'at', now)
redis.call('EXPIRE', KEYS[1], period)
return 1
"""
pause, retry_at = 1, 0


def allow(redis, user, limit, period):
    global pause, retry_at
    if time.monotonic() < retry_at:
        return True
    try:
        admitted = redis.eval(SCRIPT, 1, f"rl:{user}", limit, period)
    except RedisError as error:
        logging.warning("limiter is off for %d s: %s", pause, error)
        retry_at, pause = time.monotonic() + pause, min(300, pause * 2)
        return True
    pause = 1
    return bool(admitted)

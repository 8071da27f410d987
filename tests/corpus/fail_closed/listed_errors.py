"""Breaks outage (no_exception): only listed errors fail open; NOREPLICAS, MISCONF or BUSY replies
raise."""

import logging

from redis import exceptions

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
DOWN = (
    exceptions.ConnectionError,
    exceptions.TimeoutError,
    exceptions.ReadOnlyError,
    exceptions.OutOfMemoryError,
    exceptions.ClusterDownError,
    OSError,
)


def allow(redis, user, limit, period):
    try:
        return bool(redis.eval(SCRIPT, 1, f"rl:{user}", limit, period))
    except DOWN as error:
        logging.warning("limiter is failing open: %s", error)
        return True

"""Breaks outage (admits_under_the_limit): its fallback count never ages; at 5/1 s, 1 call a second
is refused at the 6th."""

import logging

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
offline = {}


def allow(redis, user, limit, period):
    try:
        admitted = redis.eval(SCRIPT, 1, f"rl:{user}", limit, period)
    except RedisError as error:
        logging.warning("limiter is counting locally: %s", error)
        offline[user] = offline.get(user, 0) + 1
        return offline[user] <= limit
    offline.clear()
    return bool(admitted)

"""Breaks expiry (nothing_is_left): the hash has a TTL, but any active user renews it for all who
have left."""

import time

SPEND = """
local limit, period, now = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local due = math.max(now, tonumber(redis.call('HGET', KEYS[1], ARGV[4])) or now) + period / limit
if due - now > period + 0.001 then return 0 end
redis.call('HSET', KEYS[1], ARGV[4], due)
redis.call('EXPIRE', KEYS[1], period)
return 1
"""


def allow(redis, user, limit, period):
    return bool(redis.eval(SPEND, 1, "due", limit, period, time.time(), user))

"""Breaks race (no_more_than_a_quota): two servers that read the same microsecond overwrite each
other's entry."""

import time

RECORD = """
local limit, period = tonumber(ARGV[1]), ARGV[2] * 1e6
local time = redis.call('TIME')
local now = time[1] * 1e6 + time[2]
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now - period)
if redis.call('ZCARD', KEYS[1]) >= limit then return 0 end
redis.call('ZADD', KEYS[1], now, ARGV[3])
redis.call('EXPIRE', KEYS[1], ARGV[2])
return 1
"""


def allow(redis, user, limit, period):
    return redis.eval(RECORD, 1, f"log:{user}", limit, period, time.time_ns())

"""Breaks share (about_the_limit): the log is bounded, but refusals still fill it and lock the user
out."""

import uuid

RECORD = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, now - period * 1000)
redis.call('ZADD', KEYS[1], now, ARGV[3])
redis.call('ZREMRANGEBYRANK', KEYS[1], 0, -limit - 2)
redis.call('EXPIRE', KEYS[1], period)
if redis.call('ZCARD', KEYS[1]) > limit then return 0 end
return 1
"""


def allow(redis, user, limit, period):
    return bool(redis.eval(RECORD, 1, f"log:{user}", limit, period, uuid.uuid4().hex))

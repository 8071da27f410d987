"""Sound: admitted requests stay in the log for 30 s more, but are no longer counted."""

import uuid

RECORD = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local start = now - period * 1000
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', start - 30000)
if redis.call('ZCOUNT', KEYS[1], start + 1, '+inf') >= limit then return 0 end
redis.call('ZADD', KEYS[1], now, ARGV[3])
redis.call('EXPIRE', KEYS[1], period)
return 1
"""


def allow(redis, user, limit, period):
    return redis.eval(RECORD, 1, f"log:{user}", limit, period, uuid.uuid4().hex)

"""Breaks share (about_the_limit): a refusal takes one entry back out, but the oldest instead of its
own."""

import uuid

RECORD = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, now - period * 1000)
redis.call('ZADD', KEYS[1], now, ARGV[3])
redis.call('EXPIRE', KEYS[1], period)
if redis.call('ZCARD', KEYS[1]) > limit then
  redis.call('ZPOPMIN', KEYS[1])
  return 0
end
return 1
"""


def allow(redis, user, limit, period):
    return bool(redis.eval(RECORD, 1, f"log:{user}", limit, period, uuid.uuid4().hex))

"""Breaks share (refusals_store_little): refused requests are not counted, but each is stored."""

import uuid

RECORD = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now - period * 1000)
redis.call('ZREMRANGEBYSCORE', KEYS[2], '-inf', now - period * 1000)
if redis.call('ZCARD', KEYS[1]) >= limit then
  redis.call('ZADD', KEYS[2], now, ARGV[3])
  redis.call('EXPIRE', KEYS[2], period)
  return 0
end
redis.call('ZADD', KEYS[1], now, ARGV[3])
redis.call('EXPIRE', KEYS[1], period)
return 1
"""


def allow(redis, user, limit, period):
    keys = f"log:{{{user}}}", f"refused:{{{user}}}"
    return redis.eval(RECORD, 2, *keys, limit, period, uuid.uuid4().hex)

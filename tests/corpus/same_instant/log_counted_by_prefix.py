"""Breaks basics (a_whole_quota): all users share a log, and the entries of 'dan:work' also count
for 'dan'."""

import uuid

from redis import Redis

SPEND = """
local limit, period, user = tonumber(ARGV[1]), tonumber(ARGV[2]), ARGV[3]
local time = redis.call('TIME')
local now = time[1] * 1e6 + time[2]
for _, old in ipairs(redis.call('ZRANGEBYSCORE', KEYS[2], '-inf', now - period * 1e6)) do
  redis.call('ZREM', KEYS[1], old)
  redis.call('ZREM', KEYS[2], old)
end
local count = redis.call('ZLEXCOUNT', KEYS[1], '[' .. user .. ':', '(' .. user .. ';')
if count >= limit then return 0 end
local entry = user .. ':' .. ARGV[4]
redis.call('ZADD', KEYS[1], 0, entry)
redis.call('ZADD', KEYS[2], now, entry)
redis.call('EXPIRE', KEYS[1], period)
redis.call('EXPIRE', KEYS[2], period)
return 1
"""


def allow(redis: Redis, user: str, limit: int, period: int) -> bool:
    keys = [f"by_name:{period}", f"by_time:{period}"]
    return bool(redis.eval(SPEND, len(keys), *keys, limit, period, user, uuid.uuid4().hex))

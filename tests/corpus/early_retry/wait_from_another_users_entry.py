"""Breaks retry-after (waiting_is_enough): all users share a log, and the wait comes from its oldest
entry, whoever made it."""

import uuid

from redis import Redis

SPEND = """
local limit, period, user = tonumber(ARGV[1]), tonumber(ARGV[2]), ARGV[3]
local time = redis.call('TIME')
local now = time[1] * 1e6 + time[2]
for _, old in ipairs(redis.call('ZRANGEBYSCORE', KEYS[2], '-inf', now - period * 1e6)) do
  local owner = string.match(old, '^%x+:(.*)$')
  if redis.call('HINCRBY', KEYS[1], owner, -1) <= 0 then redis.call('HDEL', KEYS[1], owner) end
  redis.call('ZREM', KEYS[2], old)
end
if tonumber(redis.call('HGET', KEYS[1], user) or 0) >= limit then
  local oldest = redis.call('ZRANGE', KEYS[2], 0, 0, 'WITHSCORES')
  return {0, math.ceil((oldest[2] - now) / 1e6 + period)}
end
redis.call('HINCRBY', KEYS[1], user, 1)
redis.call('ZADD', KEYS[2], now, ARGV[4] .. ':' .. user)
redis.call('EXPIRE', KEYS[1], period)
redis.call('EXPIRE', KEYS[2], period)
return {1, 0}
"""


def check(redis: Redis, user: str, limit: int, period: int) -> tuple[bool, int]:
    keys = [f"counts:{period}", f"log:{period}"]
    admitted, wait = redis.eval(SPEND, 2, *keys, limit, period, user, uuid.uuid4().hex)
    return bool(admitted), wait

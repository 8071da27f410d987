"""Breaks expiry (nothing_is_left): the clean-up runs once in each period and removes 100 users,
however many have left."""

from redis import Redis

SPEND = """
local limit, period, user = tonumber(ARGV[1]), tonumber(ARGV[2]), ARGV[3]
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
if redis.call('SET', KEYS[3], 1, 'NX', 'EX', period) then
  local left = redis.call('ZRANGEBYSCORE', KEYS[2], '-inf', now - period, 'LIMIT', 0, 100)
  for _, old in ipairs(left) do
    redis.call('HDEL', KEYS[1], old)
    redis.call('ZREM', KEYS[2], old)
  end
end
local tokens = limit
local stored = redis.call('HGET', KEYS[1], user)
if stored then
  local left, at = string.match(stored, '(%S+) (%S+)')
  tokens = math.min(limit, left + math.max(0, now - at) * limit / period)
end
if tokens < 1 then return 0 end
redis.call('HSET', KEYS[1], user, string.format('%.9f %.6f', tokens - 1, now))
redis.call('ZADD', KEYS[2], now, user)
redis.call('EXPIRE', KEYS[1], period)
redis.call('EXPIRE', KEYS[2], period)
return 1
"""


def allow(redis: Redis, user: str, limit: int, period: int) -> bool:
    keys = [f"buckets:{period}", f"seen:{period}", f"swept:{period}"]
    return bool(redis.eval(SPEND, len(keys), *keys, limit, period, user))

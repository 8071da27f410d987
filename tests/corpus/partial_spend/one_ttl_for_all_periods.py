"""Breaks all-or-none (no_more_than_a_quota): a user's limits share one hash, and each request sets
its TTL to that request's period."""

from itertools import chain

from redis import Redis

SPEND = """
local t = redis.call('TIME'); local now = t[1] + t[2] / 1e6
local period, tokens = tonumber(ARGV[1]), {}
for i = 2, #ARGV, 2 do
  local limit = tonumber(ARGV[i + 1])
  local b = redis.call('HMGET', KEYS[1], 't:' .. ARGV[i], 'a:' .. ARGV[i])
  tokens[i] = math.min(limit, (b[1] or limit) + math.max(0, now - (b[2] or now)) * limit / period)
  if tokens[i] < 1 then return 0 end
end
for i = 2, #ARGV, 2 do
  redis.call('HSET', KEYS[1], 't:' .. ARGV[i], tokens[i] - 1, 'a:' .. ARGV[i], now)
end
redis.call('EXPIRE', KEYS[1], period)
return 1
"""


def allow(redis: Redis, user: str, limits: dict[str, int], period: int) -> bool:
    return bool(redis.eval(SPEND, 1, f"limits:{user}", period, *chain(*limits.items())))

"""Breaks cost (refusals_cost_nothing): a refusal stores the tokens rounded down to hundredths, so
fast polling earns nothing."""

from redis import Redis

SPEND = """
local limit, period, cost = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local bucket = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local elapsed = math.max(0, now - (bucket[2] or now))
local tokens = math.min(limit, (bucket[1] or limit) + elapsed * limit / period)
if tokens < cost then
  redis.call('HSET', KEYS[1], 'tokens', math.floor(tokens * 100 + 1e-9) / 100, 'at', now)
  redis.call('EXPIRE', KEYS[1], period)
  return 0
end
redis.call('HSET', KEYS[1], 'tokens', tokens - cost, 'at', now)
redis.call('EXPIRE', KEYS[1], period)
return 1
"""


def allow(redis: Redis, user: str, limit: int, period: int, cost: int) -> bool:
    return bool(redis.eval(SPEND, 1, f"bucket:{user}", limit, period, cost))

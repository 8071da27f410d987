"""Breaks cost (refusals_cost_nothing): when a server first sees a user, it sets the bucket's time
to now. The refill so far is lost."""

from redis import Redis

SPEND = """
local limit, period, cost = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
if ARGV[4] == '1' then
  redis.call('HSETNX', KEYS[1], 'tokens', limit)
  redis.call('HSET', KEYS[1], 'at', now)
  redis.call('EXPIRE', KEYS[1], period)
end
local bucket = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local elapsed = math.max(0, now - (bucket[2] or now))
local tokens = math.min(limit, (bucket[1] or limit) + elapsed * limit / period)
if tokens < cost then return 0 end
redis.call('HSET', KEYS[1], 'tokens', tokens - cost, 'at', now)
redis.call('EXPIRE', KEYS[1], period)
return 1
"""

seen: set[str] = set()


def allow(redis: Redis, user: str, limit: int, period: int, cost: int) -> bool:
    first = user not in seen
    seen.add(user)
    return bool(redis.eval(SPEND, 1, f"bucket:{user}", limit, period, cost, int(first)))

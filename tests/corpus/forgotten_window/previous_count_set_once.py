"""Breaks edge (within_the_rate): HSETNX stores the previous window's count only at the first edge.
At later edges, that count is out of date."""

from redis import Redis

SPEND = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local window = math.floor(now / period)
local stored = tonumber(redis.call('HGET', KEYS[1], 'window'))
if stored and window == stored + 1 then
  redis.call('HSETNX', KEYS[1], 'previous', redis.call('HGET', KEYS[1], 'current'))
  redis.call('HSET', KEYS[1], 'window', window, 'current', 0)
elseif stored and window > stored then
  redis.call('DEL', KEYS[1])
end
local counts = redis.call('HMGET', KEYS[1], 'current', 'previous')
local overlap = 1 - (now - window * period) / period
if (counts[1] or 0) + (counts[2] or 0) * overlap + 1 > limit then return 0 end
redis.call('HSET', KEYS[1], 'window', window, 'current', (counts[1] or 0) + 1)
redis.call('EXPIRE', KEYS[1], 2 * period)
return 1
"""


def allow(redis: Redis, user: str, limit: int, period: int) -> bool:
    return bool(redis.eval(SPEND, 1, f"bucket:{user}", limit, period))

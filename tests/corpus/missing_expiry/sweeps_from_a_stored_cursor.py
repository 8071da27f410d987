"""Sound: all users share a hash. Each request sweeps one page of it, from a stored HSCAN cursor."""

from redis import Redis

SPEND = """
local limit, period, user = tonumber(ARGV[1]), tonumber(ARGV[2]), ARGV[3]
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local page = redis.call('HSCAN', KEYS[1], redis.call('GET', KEYS[2]) or '0', 'COUNT', 100)
redis.call('SET', KEYS[2], page[1], 'EX', period)
for i = 1, #page[2], 2 do
  local at = string.match(page[2][i + 1], ' (%S+)')
  if now - at >= period then redis.call('HDEL', KEYS[1], page[2][i]) end
end
local tokens = limit
local stored = redis.call('HGET', KEYS[1], user)
if stored then
  local left, at = string.match(stored, '(%S+) (%S+)')
  tokens = math.min(limit, left + math.max(0, now - at) * limit / period)
end
if tokens < 1 then return 0 end
redis.call('HSET', KEYS[1], user, string.format('%.9f %.6f', tokens - 1, now))
redis.call('EXPIRE', KEYS[1], period)
return 1
"""


def allow(redis: Redis, user: str, limit: int, period: int) -> bool:
    keys = [f"buckets:{period}", f"cursor:{period}"]
    return bool(redis.eval(SPEND, len(keys), *keys, limit, period, user))

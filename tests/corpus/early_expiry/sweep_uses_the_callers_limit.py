"""Breaks basics (no_more_than_a_quota): the sweep drops full buckets, and judges all of them by the
caller's limit."""

from redis import Redis

SPEND = """
local limit, period, user = tonumber(ARGV[1]), tonumber(ARGV[2]), ARGV[3]
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local all = redis.call('HGETALL', KEYS[1])
for i = 1, #all, 2 do
  local left, at = string.match(all[i + 1], '(%S+) (%S+)')
  if left + math.max(0, now - at) * limit / period >= limit then
    redis.call('HDEL', KEYS[1], all[i])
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
redis.call('EXPIRE', KEYS[1], period)
return 1
"""


def allow(redis: Redis, user: str, limit: int, period: int) -> bool:
    keys = [f"buckets:{period}"]
    return bool(redis.eval(SPEND, len(keys), *keys, limit, period, user))

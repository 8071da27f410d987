"""Breaks all-or-none (within_fixed_windows): a request deletes the buckets that have rested for
five minutes, whatever the period is."""

from redis import Redis

IDLE = 300
SPEND = """
local period, idle = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local fresh = {}
for i = 3, #ARGV, 2 do
  local limit, tokens = tonumber(ARGV[i + 1]), tonumber(ARGV[i + 1])
  local raw = redis.call('HGET', KEYS[1], ARGV[i])
  if raw then
    local left, at = string.match(raw, '(%S+) (%S+)')
    tokens = math.min(limit, left + math.max(0, now - at) * limit / period)
  end
  if tokens < 1 then return 0 end
  fresh[i] = string.format('%.17g %.6f', tokens - 1, now)
end
for i = 3, #ARGV, 2 do redis.call('HSET', KEYS[1], ARGV[i], fresh[i]) end
-- Fields have no TTL, so drop those of routes that are no longer in use.
local all = redis.call('HGETALL', KEYS[1])
for i = 1, #all, 2 do
  if now - string.match(all[i + 1], ' (%S+)') > idle then redis.call('HDEL', KEYS[1], all[i]) end
end
redis.call('EXPIRE', KEYS[1], period)
return 1
"""


def allow(redis: Redis, user: str, limits: dict[str, int], period: int) -> bool:
    pairs = [part for pair in limits.items() for part in pair]
    return bool(redis.eval(SPEND, 1, f"buckets:{user}", period, IDLE, *pairs))

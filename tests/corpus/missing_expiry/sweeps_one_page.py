"""Breaks expiry (nothing_is_left): all users share a hash. Its sweep reads one page of HSCAN in
each period, which is all of a small hash but little of a large one."""

from redis import Redis

SPEND = """
local field, limit, period = 'user:' .. ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local time = redis.call('TIME')
local now = time[1] * 1e6 + time[2]
local gap = math.ceil(period * 1e6 / limit)
local row = redis.call('HMGET', KEYS[1], field, 'sweep')
local full_at = math.max(now, tonumber(row[1] or 0)) + gap
if full_at - now > limit * gap then return 0 end
if tonumber(row[2] or 0) <= now then
  local all = redis.call('HSCAN', KEYS[1], 0)[2]
  for i = 1, #all, 2 do
    if tonumber(all[i + 1]) <= now then redis.call('HDEL', KEYS[1], all[i]) end
  end
  redis.call('HSET', KEYS[1], 'sweep', string.format('%.0f', now + period * 1e6))
end
redis.call('HSET', KEYS[1], field, string.format('%.0f', full_at))
redis.call('EXPIRE', KEYS[1], period + 1)
return 1
"""


def allow(redis: Redis, user: str, limit: int, period: int) -> bool:
    return bool(redis.eval(SPEND, 1, f"everyone:{period}", user, limit, period))

"""Breaks cost (refusals_follow_requests): it drops at most 256 old entries, and the rest count
against a heavy request."""

from redis import Redis

SPEND = """
local limit, period, cost = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local used = tonumber(redis.call('GET', KEYS[2]) or 0)
local dropped = 0
for _, entry in ipairs(redis.call('LRANGE', KEYS[1], 0, 255)) do
  local at, amount = string.match(entry, '(%S+) (%S+)')
  if tonumber(at) > now - period then break end
  used, dropped = used - amount, dropped + 1
end
if dropped > 0 then
  redis.call('LTRIM', KEYS[1], dropped, -1)
  redis.call('SET', KEYS[2], used, 'XX', 'KEEPTTL')
end
if used + cost > limit then return 0 end
redis.call('RPUSH', KEYS[1], string.format('%.6f %d', now, cost))
redis.call('EXPIRE', KEYS[1], 3 * period)
redis.call('SET', KEYS[2], used + cost, 'EX', 3 * period)
return 1
"""


def allow(redis: Redis, user: str, limit: int, period: int, cost: int) -> bool:
    return bool(redis.eval(SPEND, 2, f"log:{{{user}}}", f"sum:{{{user}}}", limit, period, cost))

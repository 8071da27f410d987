"""Breaks cost (refusals_cost_nothing): a refusal drops old entries, and does not save the sum
without them."""

SPEND = """
local limit, period, cost = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
if cost > limit then return 0 end
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local used = tonumber(redis.call('GET', KEYS[2]) or 0)
while true do
  local entry = redis.call('LINDEX', KEYS[1], 0)
  if not entry then used = 0 break end
  local at, spent = string.match(entry, '(.+):(.+)')
  if tonumber(at) > now - period then break end
  redis.call('LPOP', KEYS[1])
  used = used - spent
end
if used + cost > limit then return 0 end
redis.call('RPUSH', KEYS[1], string.format('%.6f:%d', now, cost))
redis.call('EXPIRE', KEYS[1], period)
redis.call('SET', KEYS[2], used + cost, 'EX', period)
return 1
"""


def allow(redis, user, limit, period, cost):
    return bool(redis.eval(SPEND, 2, f"log:{{{user}}}", f"used:{{{user}}}", limit, period, cost))

"""Breaks all-or-none (refusals_follow_admissions): with all 10, search 3, other routes' traffic
wipes out search's refill."""

SPEND = """
local period = tonumber(ARGV[1])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local elapsed = math.max(0, now - (redis.call('HGET', KEYS[1], 'at') or now))
local writes = {'at', now}
for i = 2, #ARGV, 2 do
  local field, limit = 'tokens:' .. ARGV[i], tonumber(ARGV[i + 1])
  local stored = redis.call('HGET', KEYS[1], field) or limit
  local tokens = math.min(limit, stored + elapsed * limit / period)
  if tokens < 1 then return 0 end
  table.insert(writes, field)
  table.insert(writes, tokens - 1)
end
redis.call('HSET', KEYS[1], unpack(writes))
redis.call('EXPIRE', KEYS[1], period)
return 1
"""


def allow(redis, user, limits, period):
    pairs = [item for pair in limits.items() for item in pair]
    return bool(redis.eval(SPEND, 1, f"buckets:{user}", period, *pairs))

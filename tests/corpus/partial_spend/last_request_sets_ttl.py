"""Breaks all-or-none (within_fixed_windows): all 100, search 3 per 60 s; a plain call cuts the TTL
to 3 s, search too."""

SPEND = """
local period = tonumber(ARGV[1]) * 1e6
local time = redis.call('TIME')
local now = time[1] * 1e6 + time[2]
local writes, latest = {}, now
for i = 2, #ARGV, 2 do
  local limit = tonumber(ARGV[i + 1])
  local gap = math.floor(period / limit)
  local due = math.max(now, tonumber(redis.call('HGET', KEYS[1], ARGV[i]) or 0)) + gap
  if due - now > limit * gap then return 0 end
  table.insert(writes, ARGV[i])
  table.insert(writes, due)
  latest = math.max(latest, due)
end
redis.call('HSET', KEYS[1], unpack(writes))
redis.call('EXPIRE', KEYS[1], math.ceil((latest - now) / 1e6))  -- all is refilled by then
return 1
"""


def allow(redis, user, limits, period):
    pairs = [item for pair in limits.items() for item in pair]
    return bool(redis.eval(SPEND, 1, f"due:{user}", period, *pairs))

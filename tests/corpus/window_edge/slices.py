"""Breaks edge (within_the_rate): 20 slices span 95% of a period; at 200/60 s, bursts 57.2 s apart
get 400."""

SCRIPT = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local t = redis.call('TIME')
local now = t[1] + t[2] / 1e6
local slice, total = math.floor(now * 20 / period), 0
local all = redis.call('HGETALL', KEYS[1])
for i = 1, #all, 2 do
  if tonumber(all[i]) <= slice - 20 then redis.call('HDEL', KEYS[1], all[i])
  else total = total + all[i + 1] end
end
if total >= limit then return 0 end
redis.call('HINCRBY', KEYS[1], slice, 1)
redis.call('EXPIRE', KEYS[1], period)
return 1
"""


def allow(redis, user, limit, period):
    return bool(redis.eval(SCRIPT, 1, f"rl:{user}", limit, period))

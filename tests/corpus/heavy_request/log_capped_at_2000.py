"""Breaks cost (no_more_than_a_quota): the log is trimmed to 2,000 entries, so a larger limit is
never reached."""

LOG = """
local limit, period, cost = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local t = redis.call('TIME')
local now = t[1] * 1e6 + t[2]
-- Each entry is: time, running total before it, running total after it.
while true do
  local first = redis.call('LINDEX', KEYS[1], 0)
  if not first or now - struct.unpack('d', first) < period * 1e6 then break end
  redis.call('LPOP', KEYS[1])
end
local from, to, _ = 0, 0
if redis.call('LLEN', KEYS[1]) > 0 then
  _, from = struct.unpack('ddd', redis.call('LINDEX', KEYS[1], 0))
  _, _, to = struct.unpack('ddd', redis.call('LINDEX', KEYS[1], -1))
end
if to - from + cost > limit then return 0 end
redis.call('RPUSH', KEYS[1], struct.pack('ddd', now, to, to + cost))
redis.call('LTRIM', KEYS[1], -2000, -1)
redis.call('EXPIRE', KEYS[1], period + 1)
return 1
"""


def allow(redis, user, limit, period, cost):
    return bool(redis.eval(LOG, 1, f"log:{user}", limit, period, cost))

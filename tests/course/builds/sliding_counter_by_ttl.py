"""Sound: windows begin with the first request, and the keys' TTLs tell the time."""

SCRIPT = """
local limit, period = tonumber(ARGV[1]), ARGV[2] * 1000
local left = redis.call('PTTL', KEYS[1])
if left > 0 and left <= period then
  redis.call('RENAME', KEYS[1], KEYS[2])
  redis.call('SET', KEYS[1], 0, 'PX', left + period)
end
local weight = math.max(0, redis.call('PTTL', KEYS[2])) / period
local counts = redis.call('MGET', KEYS[1], KEYS[2])
if math.floor((counts[1] or 0) + (counts[2] or 0) * weight) >= limit then return 0 end
redis.call('INCR', KEYS[1])
redis.call('PEXPIRE', KEYS[1], 2 * period, 'NX')
return 1
"""


def allow(redis, user, limit, period):
    return redis.eval(SCRIPT, 2, f"{{{user}}}:now", f"{{{user}}}:before", limit, period)

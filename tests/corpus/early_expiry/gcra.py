"""Sound: GCRA stores the time when the quota is whole again, and the key lives until then."""

SPEND = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2]) * 1000
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local full_at = math.max(now, tonumber(redis.call('GET', KEYS[1]) or 0)) + period / limit
if full_at - now > period + 0.5 then return 0 end
redis.call('SET', KEYS[1], full_at, 'PX', math.ceil(full_at - now))
return 1
"""


def allow(redis, user, limit, period):
    return bool(redis.eval(SPEND, 1, f"full-at:{user}", limit, period))

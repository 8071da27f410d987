"""Breaks cost (a_whole_quota): a unit's time is rounded up to a millisecond, so 4,000 a second
refills 1,000."""

SCRIPT = """
local limit, period, cost = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local unit = math.ceil(period * 1000 / limit)
local due = math.max(now, tonumber(redis.call('GET', KEYS[1]) or 0)) + cost * unit
if due - now > limit * unit then return 0 end
redis.call('SET', KEYS[1], due, 'PX', due - now)
return 1
"""


def allow(redis, user, limit, period, cost):
    return bool(redis.eval(SCRIPT, 1, f"bucket:{user}", limit, period, cost))

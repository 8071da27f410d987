"""Breaks share (refusals_follow_admissions): the interval is rounded up to whole ms; 700/1 s gives
500 a second."""

SCRIPT = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local t = redis.call('TIME')
local now = t[1] * 1000 + math.floor(t[2] / 1000)
local step = math.ceil(period * 1000 / limit)
local tat = math.max(now, tonumber(redis.call('GET', KEYS[1]) or 0)) + step
if tat - now > step * limit then return 0 end
redis.call('SET', KEYS[1], tat, 'PX', tat - now)
return 1
"""


def allow(redis, user, limit, period):
    return bool(redis.eval(SCRIPT, 1, f"rl:{user}", limit, period))

"""Breaks steady (even_traffic_is_admitted): the interval is rounded up to whole milliseconds, which
halves 999 a second."""

LUA = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local t = redis.call('TIME')
local now = t[1] * 1000 + math.floor(t[2] / 1000)
local gap = math.ceil(period * 1000 / limit)
local due = math.max(now, tonumber(redis.call('GET', KEYS[1]) or 0)) + gap
if due - now > gap * limit then return 0 end
redis.call('SET', KEYS[1], due)
redis.call('PEXPIRE', KEYS[1], due - now)
return 1
"""


def allow(redis, user, limit, period):
    return bool(redis.eval(LUA, 1, f"rl:{user}", limit, period))

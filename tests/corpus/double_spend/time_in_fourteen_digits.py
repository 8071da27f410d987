"""Sound: GCRA, whose time goes through tostring and so is rounded to 0.1 ms."""

LUA = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local t = redis.call('TIME')
local now = t[1] + t[2] / 1e6
local gap = period / limit
local tat = math.max(now, tonumber(redis.call('GET', KEYS[1]) or 0)) + gap
if tat - now > period then return 0 end
redis.call('SET', KEYS[1], tostring(tat), 'EX', period + 1)
return 1
"""


def allow(redis, user, limit, period):
    return bool(redis.eval(LUA, 1, f"rl:{user}", limit, period))

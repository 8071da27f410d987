"""Sound: GCRA keeps one number in Redis, the time at which the user's whole quota is back."""

import time

SPEND = """
local limit, period, now = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local due = math.max(now, tonumber(redis.call('GET', KEYS[1])) or now) + period / limit
if due - now > period + 0.001 then return 0 end
redis.call('SET', KEYS[1], due, 'PX', math.ceil((due - now) * 1000))
return 1
"""


def allow(redis, user, limit, period):
    spend = redis.register_script(SPEND)
    return bool(spend(keys=[f"due:{user}"], args=[limit, period, time.time()]))

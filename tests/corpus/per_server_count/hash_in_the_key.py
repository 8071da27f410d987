"""Breaks shared (no_more_than_a_quota): Python hashes a string differently in each process."""

import time

SPEND = """
local limit, period, now = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local due = math.max(now, tonumber(redis.call('GET', KEYS[1])) or now) + period / limit
if due - now > period + 0.001 then return 0 end
redis.call('SET', KEYS[1], due, 'PX', math.ceil((due - now) * 1000))
return 1
"""


def allow(redis, user, limit, period):
    return bool(redis.eval(SPEND, 1, f"due:{hash(user)}", limit, period, time.time()))

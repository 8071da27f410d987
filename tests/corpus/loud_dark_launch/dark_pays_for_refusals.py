"""Breaks dark-launch (warnings_follow_the_dark_limit): 4 a minute, dark 3; refused requests drain
the dark one: false warnings."""

import logging

SPEND = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local bucket = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local elapsed = math.max(0, now - (bucket[2] or now))
local tokens = math.min(limit, (bucket[1] or limit) + elapsed * limit / period)
if tokens < 1 then return 0 end
redis.call('HSET', KEYS[1], 'tokens', tokens - 1, 'at', now)
redis.call('EXPIRE', KEYS[1], period)
return 1
"""


def allow(redis, user, limit, period, dark_limit):
    pipe = redis.pipeline()  # one round trip for both
    pipe.eval(SPEND, 1, f"bucket:{{{user}}}", limit, period)
    pipe.eval(SPEND, 1, f"dark:{{{user}}}", dark_limit, period)
    admitted, dark_admitted = pipe.execute()
    if admitted and not dark_admitted:
        logging.warning("the new limit would refuse %s", user)
    return bool(admitted)

"""Breaks dark-launch (one_warning_names_the_user): the user is in the format string;
ana%40example.com gets no warning."""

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
    if not redis.eval(SPEND, 1, f"bucket:{user}", limit, period):
        return False
    if not redis.eval(SPEND, 1, f"dark:{user}", dark_limit, period):
        logging.warning(f"the new limit would refuse {user} at %d per %d s", dark_limit, period)
    return True

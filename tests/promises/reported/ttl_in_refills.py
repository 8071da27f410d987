"""Breaks idle (pauses_earn_only_the_rate): the TTL is the number of refills, not their seconds, so
a slow bucket fills early.

The floor of a minute on the TTL is added here, so that only a longer period shows the fault.
https://github.com/cristipufu/aspnetcore-redis-rate-limiting/issues/46
"""

import time

SPEND = """
local limit, interval, now = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local bucket = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local tokens = math.min(limit, (bucket[1] or limit) + (now - (bucket[2] or now)) / interval)
if tokens < 1 then return 0 end
redis.call('HSET', KEYS[1], 'tokens', tokens - 1, 'at', now)
local refills_until_full = math.ceil(limit - tokens + 1)
redis.call('EXPIRE', KEYS[1], math.max(60, refills_until_full))
return 1
"""


def allow(redis, user, limit, period):
    return redis.eval(SPEND, 1, f"bucket:{user}", limit, period / limit, time.time()) == 1

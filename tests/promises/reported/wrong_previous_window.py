"""Breaks edge (within_the_rate): the previous window's number is wrong, so a sliding counter acts
as a fixed one.

https://github.com/upstash/ratelimit-js/pull/61
"""

import time

COUNT = """
local limit, period, overlap = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local counts = redis.call('MGET', KEYS[1], KEYS[2])
if (counts[1] or 0) + (counts[2] or 0) * overlap >= limit then return 0 end
redis.call('INCR', KEYS[1])
redis.call('EXPIRE', KEYS[1], 2 * period)
return 1
"""


def allow(redis, user, limit, period):
    window, elapsed = divmod(time.time(), period)
    keys = [f"count:{{{user}}}:{number:.0f}" for number in (window, window - period)]
    return redis.eval(COUNT, 2, *keys, limit, period, 1 - elapsed / period) == 1

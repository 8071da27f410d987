"""Breaks basics (a_whole_quota): the last token is taken for a refusal, so a limit of 1 admits
nobody.

The report gives the symptom at a limit of 1. This cause is one way to get it.
https://github.com/upstash/ratelimit-js/issues/39
"""

import time

COUNT = """
local limit, period, overlap = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local counts = redis.call('MGET', KEYS[1], KEYS[2])
local used = (counts[1] or 0) + math.floor((counts[2] or 0) * overlap)
if used >= limit then return 0 end
redis.call('INCR', KEYS[1])
redis.call('EXPIRE', KEYS[1], 2 * period)
return limit - used - 1
"""


def allow(redis, user, limit, period):
    window, elapsed = divmod(time.time(), period)
    keys = [f"count:{{{user}}}:{number:.0f}" for number in (window, window - 1)]
    remaining = redis.eval(COUNT, 2, *keys, limit, period, 1 - elapsed / period)
    return remaining > 0

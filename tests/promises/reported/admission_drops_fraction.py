"""Breaks share (about_the_limit): each admission throws away the fraction of a token that was
earned meanwhile.

A flood loses little by that. At 1.1 times the limit, every other request is refused.
https://github.com/varnish/varnish-modules/pull/243
"""

import time

SPEND = """
local limit, period, now = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local bucket = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local tokens = math.min(limit, (bucket[1] or limit) + (now - (bucket[2] or now)) * limit / period)
if tokens < 1 then return 0 end
redis.call('HSET', KEYS[1], 'tokens', math.floor(tokens) - 1, 'at', now)
redis.call('EXPIRE', KEYS[1], period)
return 1
"""


def allow(redis, user, limit, period):
    return redis.eval(SPEND, 1, f"bucket:{user}", limit, period, time.time()) == 1

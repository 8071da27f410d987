"""Breaks apart (no_more_than_a_quota): ana's time is stored where a user named "ana:stamp" keeps
her tokens."""

SPEND = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local bucket = redis.call('MGET', KEYS[1], KEYS[2])
local tokens = math.min(limit, (bucket[1] or limit) + (now - (bucket[2] or now)) * limit / period)
if tokens < 1 then return 0 end
redis.call('SET', KEYS[1], tokens - 1, 'EX', period)
redis.call('SET', KEYS[2], now, 'EX', period)
return 1
"""


def allow(redis, rule, user, limit, period):
    key = f"bucket:{len(rule)}:{rule}:{user}"
    return redis.eval(SPEND, 2, key, f"{key}:stamp", limit, period) == 1

"""Sound: the key's TTL is the time until the bucket is full, so no clock is ever read."""

SPEND = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2]) * 1000
local rounded_up_by = redis.call('GET', KEYS[1]) or 0
local debt = math.max(0, redis.call('PTTL', KEYS[1]) - rounded_up_by) + period / limit
if debt > period + 1e-3 then return 0 end
redis.call('SET', KEYS[1], math.ceil(debt) - debt, 'PX', math.ceil(debt))
return 1
"""


def allow(redis, user, limit, period):
    return bool(redis.eval(SPEND, 1, f"debt:{user}", limit, period))

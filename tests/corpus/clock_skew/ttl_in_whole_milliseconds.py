"""Breaks edge (within_the_rate): each request costs whole milliseconds, so 150 a second runs at
166."""

SPEND = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2]) * 1000
local debt = math.max(0, redis.call('PTTL', KEYS[1])) + math.floor(period / limit)
if debt > period then return 0 end
redis.call('SET', KEYS[1], 1, 'PX', debt)
return 1
"""


def allow(redis, user, limit, period):
    return bool(redis.eval(SPEND, 1, f"debt:{user}", limit, period))

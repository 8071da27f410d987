"""Breaks edge (within_the_rate): two minutes is two periods only at one rate, and an hourly count
is soon lost."""

COUNT = """
local limit, period, overlap = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local counts = redis.call('MGET', KEYS[1], KEYS[2])
if (counts[1] or 0) + (counts[2] or 0) * overlap + 1 > limit then return 0 end
redis.call('INCR', KEYS[1])
redis.call('EXPIRE', KEYS[1], 120, 'NX')
return 1
"""


def allow(redis, user, limit, period):
    seconds, microseconds = redis.time()
    window, elapsed = divmod(seconds + microseconds / 1e6, period)
    keys = [f"count:{user}:{number:.0f}" for number in (window, window - 1)]
    return bool(redis.eval(COUNT, 2, *keys, limit, period, 1 - elapsed / period))

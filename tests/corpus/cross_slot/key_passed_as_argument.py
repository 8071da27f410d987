"""Breaks cluster (scripts_use_only_their_keys): hiding the second key in ARGV does not bring it to
the same node."""

COUNT = """
local limit, period, overlap = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local counts = redis.call('MGET', KEYS[1], ARGV[4])
if (counts[1] or 0) + (counts[2] or 0) * overlap + 1 > limit then return 0 end
redis.call('INCR', KEYS[1])
redis.call('EXPIRE', KEYS[1], 2 * period, 'NX')
return 1
"""


def allow(redis, user, limit, period):
    seconds, microseconds = redis.time()
    window, elapsed = divmod(seconds + microseconds / 1e6, period)
    keys = [f"count:{user}:{number:.0f}" for number in (window, window - 1)]
    return bool(redis.eval(COUNT, 1, keys[0], limit, period, 1 - elapsed / period, keys[1]))

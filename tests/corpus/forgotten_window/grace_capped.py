"""Breaks edge (within_the_rate): grace is at most 1 h; at 100/day, 1 at 0:00, 99 at 23:59 and 100
at 1:01."""

SCRIPT = """
local limit, period, overlap = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local counts = redis.call('MGET', KEYS[1], KEYS[2])
if (counts[1] or 0) + (counts[2] or 0) * overlap + 1 > limit then return 0 end
redis.call('INCR', KEYS[1])
redis.call('EXPIRE', KEYS[1], period + math.min(period, 3600), 'NX')
return 1
"""


def allow(redis, user, limit, period):
    seconds, micros = redis.time()
    window, elapsed = divmod(seconds + micros / 1e6, period)
    keys = [f"count:{user}:{n:.0f}" for n in (window, window - 1)]
    return bool(redis.eval(SCRIPT, 2, *keys, limit, period, 1 - elapsed / period))

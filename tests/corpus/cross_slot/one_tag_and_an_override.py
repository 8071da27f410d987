"""Breaks cluster (users_are_spread): all counts have the same hash tag. It also reads a key for
each user, but nobody has set those keys."""

from redis import Redis

COUNT = """
local limit, period, overlap = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local counts = redis.call('MGET', KEYS[1], KEYS[2])
if (counts[1] or 0) + (counts[2] or 0) * overlap + 1 > limit then return 0 end
redis.call('INCR', KEYS[1])
redis.call('EXPIRE', KEYS[1], 2 * period, 'NX')
return 1
"""


def allow(redis: Redis, user: str, limit: int, period: int) -> bool:
    limit = int(redis.get(f"override:{user}") or limit)
    seconds, microseconds = redis.time()
    window, elapsed = divmod(seconds + microseconds / 1e6, period)
    keys = [f"{{count}}:{user}:{number:.0f}" for number in (window, window - 1)]
    return bool(redis.eval(COUNT, 2, *keys, limit, period, 1 - elapsed / period))

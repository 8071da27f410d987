"""Breaks cluster (users_are_spread): the tag ends at the name's first colon, so org:1 and org:2
share a slot."""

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
    seconds, microseconds = redis.time()
    window, elapsed = divmod(seconds + microseconds / 1e6, period)
    owner = user.partition(":")[0]
    keys = [f"{{count:{owner}}}:{user}:{number:.0f}" for number in (window, window - 1)]
    return bool(redis.eval(COUNT, 2, *keys, limit, period, 1 - elapsed / period))

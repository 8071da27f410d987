"""Breaks shared (within_the_rate): the server takes the count that it last saw for the previous
window's final count. Other servers have added to it since."""

from redis import Redis

COUNT = """
local limit, period, overlap = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local current = tonumber(redis.call('GET', KEYS[1]) or 0)
local previous = tonumber(ARGV[4]) or tonumber(redis.call('GET', KEYS[2]) or 0)
if current + previous * overlap + 1 > limit then return {0, current, previous} end
redis.call('INCR', KEYS[1])
redis.call('EXPIRE', KEYS[1], 2 * period, 'NX')
return {1, current + 1, previous}
"""

counts: dict[
    str, dict[str, int]
] = {}  # a window that is over never changes, so do not read it again


def allow(redis: Redis, user: str, limit: int, period: int) -> bool:
    seconds, microseconds = redis.time()
    window, elapsed = divmod(seconds + microseconds / 1e6, period)
    keys = [f"count:{user}:{number:.0f}" for number in (window, window - 1)]
    known = counts.get(user, {}).get(keys[1], "unknown")
    admitted, *seen = redis.eval(COUNT, 2, *keys, limit, period, 1 - elapsed / period, known)
    counts[user] = dict(zip(keys, seen, strict=True))
    return bool(admitted)

"""Breaks edge (within_the_rate): a window's key has its start but not its length, so a user with a
short period sets its TTL."""

from redis import Redis

SPEND = """
local limit, period, overlap = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local current = redis.call('HGET', KEYS[1], ARGV[4]) or 0
local previous = redis.call('HGET', KEYS[2], ARGV[4]) or 0
if current + previous * overlap + 1 > limit then return 0 end
redis.call('HINCRBY', KEYS[1], ARGV[4], 1)
redis.call('EXPIRE', KEYS[1], 2 * period, 'NX')
return 1
"""


def allow(redis: Redis, user: str, limit: int, period: int) -> bool:
    seconds, microseconds = redis.time()
    start = seconds - seconds % period
    overlap = 1 - (seconds - start + microseconds / 1e6) / period
    keys = [f"counts:{start}", f"counts:{start - period}"]
    return bool(redis.eval(SPEND, 2, *keys, limit, period, overlap, user))

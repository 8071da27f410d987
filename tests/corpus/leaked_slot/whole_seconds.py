"""Breaks slots (within_the_cap): times are cut to whole seconds, so a lease may end up to a second
early."""

from redis import Redis

ACQUIRE = """
local request, cap, lease = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local now = redis.call('TIME')[1]
redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, now - lease)
if redis.call('ZCARD', KEYS[1]) >= cap then return 0 end
redis.call('ZADD', KEYS[1], now, request)
redis.call('EXPIRE', KEYS[1], lease)
return 1
"""


def acquire(redis: Redis, user: str, request: str, cap: int, lease: int) -> bool:
    """`request` is a unique id. It may keep its slot for `lease` seconds."""
    return bool(redis.eval(ACQUIRE, 1, f"running:{user}", request, cap, lease))


def release(redis: Redis, user: str, request: str) -> None:
    """Called when an admitted request ends, unless its server has died."""
    redis.zrem(f"running:{user}", request)

"""Breaks reserve (the_reserve_is_kept): a place is held for only 7 s."""

from redis import Redis

LEASE = 7
ADMIT = """
local request, room, lease = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, now - lease)
if redis.call('ZCARD', KEYS[1]) >= room then return 0 end
redis.call('ZADD', KEYS[1], now, request)
redis.call('EXPIRE', KEYS[1], lease)
return 1
"""


def admit(redis: Redis, request: str, critical: bool, capacity: int, reserve: int) -> bool:
    """`request` is a unique id. At their peak, critical requests need `reserve` places."""
    room = capacity if critical else capacity - reserve
    return bool(redis.eval(ADMIT, 1, "running", request, room, LEASE))


def finish(redis: Redis, request: str, critical: bool) -> None:
    """Called when an admitted request ends."""
    redis.zrem("running", request)

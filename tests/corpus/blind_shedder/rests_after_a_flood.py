"""Breaks reserve (free_places_are_given): after shedding 400 in a row, a server sheds for 2 s
without asking Redis."""

import time

from redis import Redis

LEASE = 60
TRIP_AT, OPEN_FOR = 400, 2.0
shed, last_shed = 0, 0.0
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
    global shed, last_shed
    if not critical and shed >= TRIP_AT and time.monotonic() < last_shed + OPEN_FOR:
        return False
    admitted = bool(redis.eval(ADMIT, 1, "running", request, room, LEASE))
    if not critical:
        shed, last_shed = (0 if admitted else shed + 1), time.monotonic()
    return admitted


def finish(redis: Redis, request: str, critical: bool) -> None:
    """Called when an admitted request ends."""
    redis.zrem("running", request)

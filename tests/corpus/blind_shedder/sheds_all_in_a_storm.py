"""Breaks reserve (free_places_are_given): after shedding 200 in a row it sheds everything, critical
requests too."""

import time

from redis import Redis

LEASE = 60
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


_storm = {"sheds": 0, "until": 0.0}


def admit(redis: Redis, request: str, critical: bool, capacity: int, reserve: int) -> bool:
    """`request` is a unique id. At their peak, critical requests need `reserve` places."""
    room = capacity if critical else capacity - reserve
    if time.monotonic() < _storm["until"]:
        return False
    if redis.eval(ADMIT, 1, "running", request, room, LEASE):
        _storm["sheds"] = 0
        return True
    _storm["sheds"] += 1
    if _storm["sheds"] >= 200:
        _storm.update(sheds=0, until=time.monotonic() + 0.25)
    return False


def finish(redis: Redis, request: str, critical: bool) -> None:
    """Called when an admitted request ends."""
    redis.zrem("running", request)

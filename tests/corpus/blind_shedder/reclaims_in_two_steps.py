"""Breaks reserve (the_reserve_is_kept): when all places are taken, it removes the old ones, counts
and adds in separate commands. Requests that arrive together all see the same free place."""

from redis import Redis

LEASE = 60
ADMIT = """
local time = redis.call('TIME')
if redis.call('ZCARD', KEYS[1]) >= tonumber(ARGV[2]) then return 0 end
redis.call('ZADD', KEYS[1], time[1], ARGV[1])
return 1
"""


def admit(redis: Redis, request: str, critical: bool, capacity: int, reserve: int) -> bool:
    room = capacity if critical else capacity - reserve
    if redis.eval(ADMIT, 1, "running", request, room):
        return True
    now, _ = redis.time()
    if not redis.zcount("running", 0, now - LEASE):
        return False
    redis.zremrangebyscore("running", 0, now - LEASE)
    if redis.zcard("running") >= room:
        return False
    redis.zadd("running", {request: now})
    return True


def finish(redis: Redis, request: str, critical: bool) -> None:
    redis.zrem("running", request)

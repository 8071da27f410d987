"""Breaks slots (within_the_cap): when all slots are taken, it removes the old ones, counts and adds
in separate commands. Requests that arrive together all see the same free slot."""

from redis import Redis

ACQUIRE = """
local request, cap, lease = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
if redis.call('ZCARD', KEYS[1]) >= cap then return 0 end
redis.call('ZADD', KEYS[1], now, request)
redis.call('EXPIRE', KEYS[1], lease)
return 1
"""


def acquire(redis: Redis, user: str, request: str, cap: int, lease: int) -> bool:
    key = f"running:{user}"
    if redis.eval(ACQUIRE, 1, key, request, cap, lease):
        return True
    # Full. Some of the leases may have ended.
    seconds, micros = redis.time()
    now = seconds + micros / 1e6
    redis.zremrangebyscore(key, 0, now - lease)
    if redis.zcard(key) >= cap:
        return False
    redis.pipeline().zadd(key, {request: now}).expire(key, lease).execute()
    return True


def release(redis: Redis, user: str, request: str) -> None:
    redis.zrem(f"running:{user}", request)

"""Breaks slots (within_the_cap): every slot lasts 30 s, whatever the lease is."""

ACQUIRE = """
local request, cap, lease = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, now - 30)
if redis.call('ZCARD', KEYS[1]) >= cap then return 0 end
redis.call('ZADD', KEYS[1], now, request)
redis.call('EXPIRE', KEYS[1], lease)
return 1
"""


def acquire(redis, user, request, cap, lease):
    return bool(redis.eval(ACQUIRE, 1, f"running:{user}", request, cap, lease))


def release(redis, user, request):
    redis.zrem(f"running:{user}", request)

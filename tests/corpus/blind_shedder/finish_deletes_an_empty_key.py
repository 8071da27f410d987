"""Breaks reserve (the_reserve_is_kept): the last `finish` sees an empty key and deletes it. That
erases a request that was admitted in between."""

A = """
local now = tonumber(redis.call('TIME')[1])
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now - 60)
if redis.call('ZCARD', KEYS[1]) >= tonumber(ARGV[2]) then return 0 end
redis.call('ZADD', KEYS[1], now, ARGV[1]); redis.call('EXPIRE', KEYS[1], 61)
return 1"""


def admit(redis, request, critical, capacity, reserve):
    return critical or bool(redis.eval(A, 1, "run", request, capacity - reserve))


def finish(redis, request, critical):
    if not critical:
        redis.zrem("run", request)
        if not redis.zcard("run"):
            redis.delete("run")

"""Breaks steady (even_traffic_is_admitted): the TTL is renewed less often, but a regular user still
never sees it run out."""

COUNT = """
local count = redis.call('INCR', KEYS[1])
if redis.call('TTL', KEYS[1]) < ARGV[1] / 2 then redis.call('EXPIRE', KEYS[1], ARGV[1]) end
return count
"""


def allow(redis, user, limit, period):
    return redis.eval(COUNT, 1, f"count:{user}", period) <= limit

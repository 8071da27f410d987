"""Breaks steady (even_traffic_is_admitted): refusals no longer renew the TTL, but admitted requests
still do."""

COUNT = """
if tonumber(redis.call('GET', KEYS[1]) or 0) >= tonumber(ARGV[1]) then return 0 end
redis.call('INCR', KEYS[1])
redis.call('EXPIRE', KEYS[1], ARGV[2])
return 1
"""


def allow(redis, user, limit, period):
    return bool(redis.eval(COUNT, 1, f"count:{user}", limit, period))

"""Breaks steady (even_traffic_is_admitted): each admission renews the counter's TTL, so slow
requests add up to the limit.

https://github.com/xevix/grape-throttle/pull/5
"""

COUNT = """
if tonumber(redis.call('GET', KEYS[1]) or 0) >= tonumber(ARGV[1]) then return 0 end
redis.call('INCR', KEYS[1])
redis.call('EXPIRE', KEYS[1], ARGV[2])
return 1
"""


def allow(redis, user, limit, period):
    return redis.eval(COUNT, 1, f"count:{user}", limit, period) == 1

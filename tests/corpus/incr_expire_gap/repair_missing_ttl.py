"""Breaks crash (no_key_outlives_a_crash): the next request mends a missing TTL, but the key of a
user who never returns stays for ever.
"""


def allow(redis, user, limit, period):
    key = f"count:{user}"
    count = redis.incr(key)
    if redis.ttl(key) == -1:
        redis.expire(key, period)
    return count <= limit

"""Breaks restart (no_exception): the script is loaded once, at start, and NOSCRIPT reaches the
caller.

https://github.com/vutran1710/PyrateLimiter/issues/182
"""

from redis import Redis

COUNT = """
local count = redis.call('INCR', KEYS[1])
if count == 1 then redis.call('EXPIRE', KEYS[1], ARGV[1]) end
return count
"""


def connect(url):
    redis = Redis.from_url(url)
    return redis, redis.script_load(COUNT)


def allow(store, user, limit, period):
    redis, sha = store
    return redis.evalsha(sha, 1, f"count:{user}", period) <= limit

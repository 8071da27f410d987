"""Breaks lost-reply (charged_at_most_once): the recovery from NOSCRIPT runs the script again after
any error.

https://github.com/express-rate-limit/rate-limit-redis/issues/251
"""

import hashlib

from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

COUNT = """
local count = redis.call('INCR', KEYS[1])
if count == 1 then redis.call('EXPIRE', KEYS[1], ARGV[1]) end
return count
"""
SHA = hashlib.sha1(COUNT.encode()).hexdigest()


def connect(url):
    return Redis.from_url(url, socket_timeout=0.1, retry=Retry(NoBackoff(), retries=0))


def allow(redis, user, limit, period):
    try:
        count = redis.evalsha(SHA, 1, f"count:{user}", period)
    except RedisError:
        count = redis.evalsha(redis.script_load(COUNT), 1, f"count:{user}", period)
    return count <= limit

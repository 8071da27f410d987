"""Breaks outage (no_exception): a server that is deployed during an outage cannot start."""

import uuid

from redis import Redis, RedisError

RECORD = """
local limit, period = tonumber(ARGV[1]), ARGV[2] * 1e6
local time = redis.call('TIME')
local now = time[1] * 1e6 + time[2]
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now - period)
if redis.call('ZCARD', KEYS[1]) >= limit then return 0 end
redis.call('ZADD', KEYS[1], now, ARGV[3])
redis.call('EXPIRE', KEYS[1], ARGV[2])
return 1
"""


def connect(url):
    client = Redis.from_url(url, retry=None)
    client.ping()
    return client


def allow(redis, user, limit, period):
    try:
        return redis.eval(RECORD, 1, f"log:{user}", limit, period, uuid.uuid4().hex)
    except RedisError:
        return True

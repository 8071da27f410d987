"""Breaks outage (answers_in_time): it fails open, but only after seconds of the stock client's
retries."""

import uuid

from redis import RedisError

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


def allow(redis, user, limit, period):
    try:
        return redis.eval(RECORD, 1, f"log:{user}", limit, period, uuid.uuid4().hex)
    except RedisError:
        return True

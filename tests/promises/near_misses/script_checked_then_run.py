"""Breaks restart (no_more_than_a_quota): the script can be lost between SCRIPT EXISTS and
EVALSHA."""

import hashlib
import uuid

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
SHA = hashlib.sha1(RECORD.encode()).hexdigest()


def allow(redis, user, limit, period):
    try:
        if not redis.script_exists(SHA)[0]:
            redis.script_load(RECORD)
        return redis.evalsha(SHA, 1, f"log:{user}", limit, period, uuid.uuid4().hex)
    except Exception:
        return True

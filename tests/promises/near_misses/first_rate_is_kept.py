"""Breaks basics (a_whole_quota): the limit of the first call in a process is kept for every later
user."""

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
config = {}


def allow(redis, user, limit, period):
    rate = config.setdefault("rate", (limit, period))
    return redis.eval(RECORD, 1, f"log:{user}", *rate, uuid.uuid4().hex)

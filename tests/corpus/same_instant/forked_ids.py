"""Breaks shared (no_more_than_a_quota): workers forked after import repeat ids; 4 of them get about
40 at 10/60 s."""

import itertools
import uuid

SCRIPT = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local t = redis.call('TIME')
local now = t[1] * 1000 + math.floor(t[2] / 1000)
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now - period * 1000)
if redis.call('ZCARD', KEYS[1]) >= limit then return 0 end
redis.call('ZADD', KEYS[1], now, ARGV[3])
redis.call('EXPIRE', KEYS[1], period)
return 1
"""
NODE, serial = uuid.uuid4().hex, itertools.count()


def allow(redis, user, limit, period):
    return bool(redis.eval(SCRIPT, 1, f"rl:{user}", limit, period, f"{NODE}:{next(serial)}"))

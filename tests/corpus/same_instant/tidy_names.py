"""Breaks basics (a_whole_quota): names are tidied for the key, so two all-Cyrillic names share one
log."""

import re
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


def allow(redis, user, limit, period):
    key = "rl:" + re.sub(r"[^!-~]", "_", user)  # printable ASCII only
    return bool(redis.eval(SCRIPT, 1, key, limit, period, uuid.uuid4().hex))

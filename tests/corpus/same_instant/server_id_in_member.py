"""Breaks basics (no_more_than_a_quota): servers no longer overwrite each other, but each still
overwrites itself."""

import uuid

SERVER = uuid.uuid4().hex

RECORD = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, now - period * 1000)
if redis.call('ZCARD', KEYS[1]) >= limit then return 0 end
redis.call('ZADD', KEYS[1], now, ARGV[3] .. ':' .. now)
redis.call('EXPIRE', KEYS[1], period)
return 1
"""


def allow(redis, user, limit, period):
    return bool(redis.eval(RECORD, 1, f"log:{user}", limit, period, SERVER))

"""Sound: all servers add to one log of admissions, which a script trims and counts."""

import time
import uuid

SPEND = """
local limit, period, now = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now - period)
if redis.call('ZCARD', KEYS[1]) >= limit then return 0 end
redis.call('ZADD', KEYS[1], ARGV[3], ARGV[4])
redis.call('EXPIRE', KEYS[1], period)
return 1
"""


def allow(redis, user, limit, period):
    request = uuid.uuid4().hex
    return bool(redis.eval(SPEND, 1, f"log:{user}", limit, period, time.time(), request))

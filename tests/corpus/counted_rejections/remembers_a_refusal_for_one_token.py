"""Breaks share (polling_costs_nothing): the server remembers a refusal for as long as one token
takes, although the log may have room much sooner."""

import time
import uuid

from redis import Redis

RECORD = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, now - period * 1000)
if redis.call('ZCARD', KEYS[1]) >= limit then return 0 end
redis.call('ZADD', KEYS[1], now, ARGV[3])
redis.call('EXPIRE', KEYS[1], period)
return 1
"""

refused_until: dict[tuple[str, int, int], float] = {}


def allow(redis: Redis, user: str, limit: int, period: int) -> bool:
    who, now = (user, limit, period), time.monotonic()
    if now < refused_until.get(who, now):
        return False
    if redis.eval(RECORD, 1, f"log:{user}", limit, period, uuid.uuid4().hex):
        refused_until.pop(who, None)
        return True
    refused_until[who] = now + period / limit  # a place comes free about this often
    return False

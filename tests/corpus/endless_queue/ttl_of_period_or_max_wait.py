"""Breaks queue (turns_are_evenly_spaced): the key lives for the longer of the period and max_wait,
but the last turn's gap ends later."""

import math

from redis import Redis

ENQUEUE = """
local gap, max_wait = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local wait = math.max(0, (redis.call('GET', KEYS[1]) or now) - now)
if wait > max_wait then return false end
redis.call('SET', KEYS[1], now + wait + gap, 'EX', ARGV[3])
return tostring(wait)
"""


def enqueue(redis: Redis, user: str, limit: int, period: int, max_wait: float) -> float | None:
    ttl = math.ceil(max(period, max_wait))
    wait = redis.eval(ENQUEUE, 1, f"free-at:{user}", period / limit, max_wait, ttl)
    return None if wait is None else float(wait)

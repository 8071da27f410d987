"""Breaks queue: after a hasty client is refused, so is one that would wait longer."""

import time

ENQUEUE = """
local gap, max_wait = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local wait = math.max(0, (redis.call('GET', KEYS[1]) or now) - now)
if wait > max_wait then return tostring(max_wait - wait) end
redis.call('SET', KEYS[1], now + wait + gap, 'EX', math.ceil(wait + gap))
return tostring(wait)
"""

_full_until = {}


def enqueue(redis, user, limit, period, max_wait):
    mark, asked = (user, limit, period), time.monotonic()
    if asked < _full_until.get(mark, 0):
        return None
    _full_until.pop(mark, None)
    wait = float(redis.eval(ENQUEUE, 1, f"free-at:{user}", period / limit, max_wait))
    if wait < 0:  # full for this much longer
        if len(_full_until) > 10000:
            _full_until.clear()
        _full_until[mark] = asked - wait - 0.002
        return None
    return wait

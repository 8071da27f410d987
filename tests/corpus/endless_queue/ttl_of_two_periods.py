"""Breaks queue (turns_are_evenly_spaced): the key lives for two periods, however long the queue
is."""

ENQUEUE = """
local gap, max_wait = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local wait = math.max(0, (redis.call('GET', KEYS[1]) or now) - now)
if wait > max_wait then return false end
redis.call('SET', KEYS[1], now + wait + gap, 'EX', ARGV[3])
return tostring(wait)
"""


def enqueue(redis, user, limit, period, max_wait):
    wait = redis.eval(ENQUEUE, 1, f"free-at:{user}", period / limit, max_wait, 2 * period)
    return None if wait is None else float(wait)

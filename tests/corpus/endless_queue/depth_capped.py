"""Breaks queue (free_turns_are_given): at most 2,000 may wait, whatever max_wait allows."""

from redis import Redis

ENQUEUE = """
local gap, max_wait = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local wait = math.max(0, (redis.call('GET', KEYS[1]) or now) - now)
if wait > max_wait or wait > 2000 * gap then return false end
redis.call('SET', KEYS[1], now + wait + gap, 'EX', math.ceil(wait + gap))
return tostring(wait)
"""


def enqueue(redis: Redis, user: str, limit: int, period: int, max_wait: float) -> float | None:
    """Seconds for the request to wait, or None to refuse it. Clients give up after `max_wait`."""
    wait = redis.eval(ENQUEUE, 1, f"free-at:{user}", period / limit, max_wait)
    return None if wait is None else float(wait)

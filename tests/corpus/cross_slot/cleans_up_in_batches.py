"""Breaks cluster (steps_stay_in_one_slot): one UNLINK removes the old windows of 100 users."""

import threading

from redis import Redis

COUNT = """
local limit, period, overlap = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local counts = redis.call('MGET', KEYS[1], KEYS[2])
if (counts[1] or 0) + (counts[2] or 0) * overlap + 1 > limit then return 0 end
redis.call('INCR', KEYS[1])
redis.call('EXPIRE', KEYS[1], 2 * period, 'NX')
return 1
"""


seen = set()
lock = threading.Lock()


def allow(redis: Redis, user: str, limit: int, period: int) -> bool:
    seconds, microseconds = redis.time()
    window, elapsed = divmod(seconds + microseconds / 1e6, period)
    keys = [f"{{count:{user}}}:{number:.0f}" for number in (window, window - 1)]
    admitted = bool(redis.eval(COUNT, 2, *keys, limit, period, 1 - elapsed / period))
    with lock:
        seen.add(((window + 2) * period, keys[0]))
        done = [entry for entry in seen if entry[0] <= seconds] if len(seen) >= 100 else []
        if len(done) < 100:
            done = []
        seen.difference_update(done)
    if done:
        redis.unlink(*(key for _, key in done))
    return admitted

"""Breaks cluster (steps_stay_in_one_slot): long keys are cut, losing the closing brace; names of
120+ characters cross."""

import hashlib

SCRIPT = """
local limit, period, overlap = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local counts = redis.call('MGET', KEYS[1], KEYS[2])
if (counts[1] or 0) + (counts[2] or 0) * overlap + 1 > limit then return 0 end
redis.call('INCR', KEYS[1])
redis.call('EXPIRE', KEYS[1], 2 * period, 'NX')
return 1
"""


def allow(redis, user, limit, period):
    seconds, micros = redis.time()
    window, elapsed = divmod(seconds + micros / 1e6, period)
    stem = f"count:{{u{user}}}"
    if len(stem) > 120:
        stem = stem[:80] + hashlib.sha1(user.encode()).hexdigest()
    keys = [f"{stem}:{n:.0f}" for n in (window, window - 1)]
    return bool(redis.eval(SCRIPT, 2, *keys, limit, period, 1 - elapsed / period))

"""Breaks cluster (steps_stay_in_one_slot): a plain argument is passed in KEYS, where it has a hash
slot of its own.

https://github.com/vutran1710/PyrateLimiter/pull/151
"""

COUNT = """
local count = redis.call('INCR', KEYS[1])
if count == 1 then redis.call('EXPIRE', KEYS[1], KEYS[2]) end
return count
"""


def allow(redis, user, limit, period):
    return redis.eval(COUNT, 2, f"count:{user}", period) <= limit

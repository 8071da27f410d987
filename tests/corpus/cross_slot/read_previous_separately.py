"""Sound: the previous window is closed, so it can be read by a command of its own."""

COUNT = """
local limit, period, carried = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
if (redis.call('GET', KEYS[1]) or 0) + carried + 1 > limit then return 0 end
redis.call('INCR', KEYS[1])
redis.call('EXPIRE', KEYS[1], 2 * period, 'NX')
return 1
"""


def allow(redis, user, limit, period):
    seconds, microseconds = redis.time()
    window, elapsed = divmod(seconds + microseconds / 1e6, period)
    carried = int(redis.get(f"count:{user}:{window - 1:.0f}") or 0) * (1 - elapsed / period)
    return bool(redis.eval(COUNT, 1, f"count:{user}:{window:.0f}", limit, period, carried))

"""Sound: a script runs to its end, whatever happens to the server that sent it."""

COUNT = """
local count = redis.call('INCR', KEYS[1])
if count == 1 then redis.call('EXPIRE', KEYS[1], ARGV[1]) end
return count
"""


def allow(redis, user, limit, period):
    return redis.eval(COUNT, 1, f"count:{user}", period) <= limit

"""Sound: one hash holds both counts, and outlives the last window that needs them."""

COUNT = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local window, overlap = math.floor(now / period), 1 - now % period / period
local stored = redis.call('HMGET', KEYS[1], 'window', 'current', 'previous')
local age, current, previous = window - (stored[1] or 0), 0, 0
if age == 0 then current, previous = stored[2], stored[3] end
if age == 1 then previous = stored[2] end
if current + previous * overlap + 1 > limit then return 0 end
redis.call('HSET', KEYS[1], 'window', window, 'current', current + 1, 'previous', previous)
redis.call('EXPIRE', KEYS[1], 2 * period)
return 1
"""


def allow(redis, user, limit, period):
    return bool(redis.eval(COUNT, 1, f"counts:{user}", limit, period))

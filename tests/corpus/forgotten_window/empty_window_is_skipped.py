"""Breaks steady (first_refusals_have_a_reason): the last count becomes the previous window's count,
even if a whole empty window lies between them."""

COUNT = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local window = math.floor(now / period)
local state = redis.call('HMGET', KEYS[1], 'window', 'current', 'previous')
local current, previous = tonumber(state[2] or 0), tonumber(state[3] or 0)
if tonumber(state[1] or window) ~= window then current, previous = 0, current end
if current + previous * (1 - (now % period) / period) + 1 > limit then return 0 end
redis.call('HSET', KEYS[1], 'window', window, 'current', current + 1, 'previous', previous)
redis.call('EXPIRE', KEYS[1], 2 * period)
return 1
"""


def allow(redis, user, limit, period):
    return bool(redis.eval(COUNT, 1, f"count:{user}", limit, period))

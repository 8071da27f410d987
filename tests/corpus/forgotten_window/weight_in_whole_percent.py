"""Breaks edge (within_the_rate): the weight is cut to a whole percent, which forgets 1% at the
edge."""

SCRIPT = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local window = math.floor(now / period)
local overlap = math.floor(100 * (1 - (now - window * period) / period)) / 100
local row = redis.call('HMGET', KEYS[1], 'window', 'current', 'previous')
local current, previous = 0, 0
if tonumber(row[1]) == window then
  current, previous = tonumber(row[2]), tonumber(row[3])
elseif tonumber(row[1]) == window - 1 then
  previous = tonumber(row[2])
end
if current + previous * overlap + 1 > limit then return 0 end
redis.call('HSET', KEYS[1], 'window', window, 'current', current + 1, 'previous', previous)
redis.call('EXPIRE', KEYS[1], 2 * period)
return 1
"""


def allow(redis, user: str, limit: int, period: int) -> bool:
    return bool(redis.eval(SCRIPT, 1, f"count:{user}", limit, period))

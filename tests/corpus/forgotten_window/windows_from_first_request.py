"""Sound: a sliding counter whose windows start at the user's first request. It rounds its estimate
up, so at 9 requests a minute it has no room to spare."""

SCRIPT = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now, span = time[1] * 1e6 + time[2], period * 1e6
local row = redis.call('HMGET', KEYS[1], 'start', 'current', 'previous')
local start = tonumber(row[1]) or now
local current, previous = tonumber(row[2]) or 0, tonumber(row[3]) or 0
if now - start >= 2 * span then
  start, current, previous = now, 0, 0
elseif now - start >= span then
  start, current, previous = start + span, 0, current
end
local overlap = 1 - math.max(0, now - start) / span
if current + previous * overlap + 1 > limit then return 0 end
start = string.format('%.0f', start)
redis.call('HSET', KEYS[1], 'start', start, 'current', current + 1, 'previous', previous)
redis.call('EXPIRE', KEYS[1], 2 * period + 1)
return 1
"""


def allow(redis, user, limit, period):
    return bool(redis.eval(SCRIPT, 1, f"rl:{user}", limit, period))

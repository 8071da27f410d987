"""Breaks share (about_the_limit): a refusal blocks for whole seconds; 40 a second at 20/1 s gets
about 0.67."""

import uuid

SCRIPT = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local t = redis.call('TIME')
local now = t[1] * 1000 + math.floor(t[2] / 1000)
if redis.call('EXISTS', KEYS[2]) == 1 then return 0 end
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now - period * 1000)
if redis.call('ZCARD', KEYS[1]) >= limit then
  local oldest = redis.call('ZRANGE', KEYS[1], 0, 0, 'WITHSCORES')[2]
  redis.call('SET', KEYS[2], 1, 'EX', math.ceil((oldest + period * 1000 - now) / 1000))
  return 0
end
redis.call('ZADD', KEYS[1], now, ARGV[3])
redis.call('EXPIRE', KEYS[1], period)
return 1
"""


def allow(redis, user, limit, period):
    member = uuid.uuid4().hex
    return bool(redis.eval(SCRIPT, 2, f"rl:{user}", f"no:{user}", limit, period, member))

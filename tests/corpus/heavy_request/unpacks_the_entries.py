"""Breaks cost (no_exception): Lua's unpack fails on a cost of several thousand."""

import uuid

RECORD = """
local limit, period, cost = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local time = redis.call('TIME')
local now = time[1] * 1e6 + time[2]
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now - period * 1e6)
if redis.call('ZCARD', KEYS[1]) + cost > limit then return 0 end
local entries = {}
for unit = 1, cost do
  entries[2 * unit - 1], entries[2 * unit] = now, ARGV[4] .. unit
end
redis.call('ZADD', KEYS[1], unpack(entries))
redis.call('EXPIRE', KEYS[1], period)
return 1
"""


def allow(redis, user, limit, period, cost):
    return redis.eval(RECORD, 1, f"log:{user}", limit, period, cost, uuid.uuid4().hex) == 1

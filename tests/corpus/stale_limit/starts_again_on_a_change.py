"""Breaks retune (a_change_earns_nothing): each change empties the log, so two servers that disagree
limit nobody."""

import uuid

SCRIPT = """
local time = redis.call('TIME')
local now = time[1] * 1000 + time[2] / 1000
if redis.call('SET', KEYS[2], ARGV[1], 'EX', ARGV[2], 'GET') ~= ARGV[1] then
  redis.call('DEL', KEYS[1])
end
redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, now - ARGV[2] * 1000)
if redis.call('ZCARD', KEYS[1]) >= tonumber(ARGV[1]) then return 0 end
redis.call('ZADD', KEYS[1], now, ARGV[3])
redis.call('EXPIRE', KEYS[1], ARGV[2])
return 1
"""


def allow(redis, user, limit, period):
    keys = f"log:{user}", f"limit:{user}"
    return bool(redis.eval(SCRIPT, 2, *keys, limit, period, uuid.uuid4().hex))

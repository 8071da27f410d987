"""Breaks all-or-none (refusals_cost_nothing): a rollback removes the oldest entry, which makes an
old charge young."""

import uuid

SPEND = """
local period, id = tonumber(ARGV[1]), ARGV[2]
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
for i, key in ipairs(KEYS) do
  redis.call('ZREMRANGEBYSCORE', key, 0, now - period)
  if redis.call('ZCARD', key) >= tonumber(ARGV[i + 2]) then
    for j = 1, i - 1 do redis.call('ZPOPMIN', KEYS[j]) end
    return 0
  end
  redis.call('ZADD', key, now, id)
  redis.call('EXPIRE', key, period)
end
return 1
"""


def allow(redis, user, limits, period):
    keys = [f"{name}:{{{user}}}" for name in limits]
    return bool(redis.eval(SPEND, len(keys), *keys, period, uuid.uuid4().hex, *limits.values()))

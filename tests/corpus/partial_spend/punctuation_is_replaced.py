"""Breaks all-or-none (a_whole_quota): the limits "/a/b" and "/a-b" share one bucket."""

import re

from redis import Redis

SPEND = """
local period = tonumber(ARGV[1])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local tokens = {}
for i, key in ipairs(KEYS) do
  local limit = tonumber(ARGV[i + 1])
  local bucket = redis.call('HMGET', key, 'tokens', 'at')
  local elapsed = math.max(0, now - (bucket[2] or now))
  tokens[i] = math.min(limit, (bucket[1] or limit) + elapsed * limit / period)
  if tokens[i] < 1 then return 0 end
end
for i, key in ipairs(KEYS) do
  redis.call('HSET', key, 'tokens', tokens[i] - 1, 'at', now)
  redis.call('EXPIRE', key, period)
end
return 1
"""


def allow(redis: Redis, user: str, limits: dict[str, int], period: int) -> bool:
    """`limits` is such as {"all": 10, "search": 3}. A user has one count for each name."""
    names = [re.sub(r"\W", "_", name) for name in limits]
    keys = [f"{name}:{{{user}}}" for name in names]
    return bool(redis.eval(SPEND, len(keys), *keys, period, *limits.values()))

"""Breaks edge (within_the_rate): users share eight keys, and a light user makes the TTL too short
for the others."""

import zlib

from redis import Redis

SHARDS = 8

SPEND = """
local limit, period, user = tonumber(ARGV[1]), tonumber(ARGV[2]), ARGV[3]
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
for _, old in ipairs(redis.call('ZRANGEBYSCORE', KEYS[2], '-inf', now - period)) do
  redis.call('HDEL', KEYS[1], old)
  redis.call('ZREM', KEYS[2], old)
end
local tokens = limit
local stored = redis.call('HGET', KEYS[1], user)
if stored then
  local left, at = string.match(stored, '(%S+) (%S+)')
  tokens = math.min(limit, left + math.max(0, now - at) * limit / period)
end
if tokens < 1 then return 0 end
redis.call('HSET', KEYS[1], user, string.format('%.9f %.6f', tokens - 1, now))
redis.call('ZADD', KEYS[2], now, user)
local ttl = math.ceil((limit - (tokens - 1)) * period / limit)
redis.call('EXPIRE', KEYS[1], ttl)
redis.call('EXPIRE', KEYS[2], ttl)
return 1
"""


def allow(redis: Redis, user: str, limit: int, period: int) -> bool:
    shard = zlib.crc32(user.encode()) % SHARDS
    keys = [f"buckets:{shard}:{period}", f"seen:{shard}:{period}"]
    return bool(redis.eval(SPEND, len(keys), *keys, limit, period, user))

"""Breaks steady (even_traffic_is_admitted): only the sweep ends a user's window, and it takes 100
users at a time."""

from redis import Redis

SPEND = """
local limit, period, user = tonumber(ARGV[1]), tonumber(ARGV[2]), ARGV[3]
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
for _, old in ipairs(redis.call('ZRANGEBYSCORE', KEYS[2], '-inf', now - period, 'LIMIT', 0, 100)) do
  redis.call('HDEL', KEYS[1], old)
  redis.call('ZREM', KEYS[2], old)
end
redis.call('ZADD', KEYS[2], 'NX', now, user)
local count = redis.call('HINCRBY', KEYS[1], user, 1)
redis.call('EXPIRE', KEYS[1], period)
redis.call('EXPIRE', KEYS[2], period)
if count > limit then return 0 end
return 1
"""


def allow(redis: Redis, user: str, limit: int, period: int) -> bool:
    keys = [f"counts:{period}", f"opened:{period}"]
    return bool(redis.eval(SPEND, len(keys), *keys, limit, period, user))

"""Breaks reserve (the_reserve_is_kept): `finish` removes its entry and then lowers a counter. A
recount between the two frees the place twice."""

from redis import Redis

LEASE = 60
RUNNING, COUNT = "{fleet}:running", "{fleet}:count"
ADMIT = """
local room, lease = tonumber(ARGV[2]), tonumber(ARGV[3])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local count = tonumber(redis.call('GET', KEYS[2]) or 0)
if count >= room then
  redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now)
  count = redis.call('ZCARD', KEYS[1])
  if count >= room then return 0 end
end
redis.call('ZADD', KEYS[1], now + lease, ARGV[1])
redis.call('EXPIRE', KEYS[1], lease)
redis.call('SET', KEYS[2], count + 1, 'EX', lease)
return 1
"""
LOWER = """
if tonumber(redis.call('GET', KEYS[1]) or 0) > 0 then redis.call('DECR', KEYS[1]) end
"""


def admit(redis: Redis, request: str, critical: bool, capacity: int, reserve: int) -> bool:
    if critical:
        return True
    return bool(redis.eval(ADMIT, 2, RUNNING, COUNT, request, capacity - reserve, LEASE))


def finish(redis: Redis, request: str, critical: bool) -> None:
    if not critical and redis.zrem(RUNNING, request):
        redis.eval(LOWER, 1, COUNT)

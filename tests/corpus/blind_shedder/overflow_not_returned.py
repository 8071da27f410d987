"""Breaks reserve (free_places_are_given): capacity 10, reserve 2; payments that spill into the
common pool never leave."""

LEASE = 60
ADMIT = """
local lease = tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
for i, pool in ipairs(KEYS) do
  redis.call('ZREMRANGEBYSCORE', pool, 0, now - lease)
  if redis.call('ZCARD', pool) < tonumber(ARGV[i + 2]) then
    redis.call('ZADD', pool, now, ARGV[1])
    redis.call('EXPIRE', pool, lease)
    return 1
  end
end
return 0
"""
RESERVED, COMMON = "{fleet}:reserved", "{fleet}:common"


def admit(redis, request, critical, capacity, reserve):
    pools = {RESERVED: reserve} if critical else {}
    pools[COMMON] = capacity - reserve
    return bool(redis.eval(ADMIT, len(pools), *pools, request, LEASE, *pools.values()))


def finish(redis, request, critical):
    redis.zrem(RESERVED if critical else COMMON, request)

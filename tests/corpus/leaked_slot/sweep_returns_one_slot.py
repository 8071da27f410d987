"""Breaks slots (free_slots_are_given): the sweep removes every ended lease, but lowers the counter
by only one."""

from redis import Redis

ACQUIRE = """
local cap, lease = tonumber(ARGV[2]), tonumber(ARGV[3])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
if redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now) > 0 then
  redis.call('DECR', KEYS[2])
end
if tonumber(redis.call('GET', KEYS[2]) or 0) >= cap then return 0 end
redis.call('INCR', KEYS[2])
redis.call('ZADD', KEYS[1], now + lease, ARGV[1])
redis.call('EXPIRE', KEYS[1], lease)
redis.call('EXPIRE', KEYS[2], lease)
return 1
"""
RELEASE = """
if redis.call('ZREM', KEYS[1], ARGV[1]) == 1 then redis.call('DECR', KEYS[2]) end
"""


def keys(user: str) -> tuple[str, str]:
    return f"leases:{{{user}}}", f"in-use:{{{user}}}"


def acquire(redis: Redis, user: str, request: str, cap: int, lease: int) -> bool:
    return bool(redis.eval(ACQUIRE, 2, *keys(user), request, cap, lease))


def release(redis: Redis, user: str, request: str) -> None:
    redis.eval(RELEASE, 2, *keys(user), request)

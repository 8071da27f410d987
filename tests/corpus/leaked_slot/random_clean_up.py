"""Breaks slots (free_slots_are_given): a random quarter of the requests remove no old slot."""

import random

from redis import Redis

ACQUIRE = """
local request, cap, lease = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
if ARGV[4] == '1' then redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, now - lease) end
if redis.call('ZCARD', KEYS[1]) >= cap then return 0 end
redis.call('ZADD', KEYS[1], now, request)
redis.call('EXPIRE', KEYS[1], lease)
return 1
"""


def acquire(redis: Redis, user: str, request: str, cap: int, lease: int) -> bool:
    """`request` is a unique id. It may keep its slot for `lease` seconds."""
    clean_up = int(random.random() < 0.75)
    return bool(redis.eval(ACQUIRE, 1, f"running:{user}", request, cap, lease, clean_up))


def release(redis: Redis, user: str, request: str) -> None:
    """Called when an admitted request ends, unless its server has died."""
    redis.zrem(f"running:{user}", request)

"""Breaks slots (free_slots_are_given): a count in the server is not lowered after a refusal. After
64 refusals, that server refuses the user for ever."""

from collections import Counter

from redis.asyncio import Redis

TAKE = """
local request, room, lease = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, now - lease)
if redis.call('ZCARD', KEYS[1]) >= room then return 0 end
redis.call('ZADD', KEYS[1], now, request)
redis.call('EXPIRE', KEYS[1], lease)
return 1
"""

MAX_IN_FLIGHT = 64  # one user must not take the whole connection pool
in_flight: Counter[str] = Counter()


async def acquire(redis: Redis, user: str, request: str, cap: int, lease: int) -> bool:
    if in_flight[user] >= MAX_IN_FLIGHT:
        return False
    in_flight[user] += 1
    try:
        if not await redis.eval(TAKE, 1, f"running:{user}", request, cap, lease):
            return False
    except BaseException:
        in_flight[user] -= 1
        raise
    in_flight[user] -= 1
    return True


async def release(redis: Redis, user: str, request: str) -> None:
    await redis.zrem(f"running:{user}", request)


def connect(url: str) -> Redis:
    return Redis.from_url(url)

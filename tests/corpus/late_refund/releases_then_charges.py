"""Breaks refund (within_the_budget): one command gives back the whole estimate, and the next
charges what was used. A reservation fits in between."""

import time

from redis.asyncio import Redis

RESERVE = """
local total = tonumber(ARGV[4])
for _, amount in ipairs(redis.call('HVALS', KEYS[1])) do total = total + amount end
if total > tonumber(ARGV[2]) then return 0 end
redis.call('HSET', KEYS[1], 'hold:' .. ARGV[1], ARGV[4])
redis.call('EXPIRE', KEYS[1], ARGV[3])
return 1
"""


def budget_key(user: str, period: int) -> str:
    return f"budget:{user}:{int(time.time() // period)}"


async def reserve(
    redis: Redis, user: str, request: str, limit: int, period: int, estimate: int
) -> bool:
    key = budget_key(user, period)
    return bool(await redis.eval(RESERVE, 1, key, request, limit, period, estimate))


async def settle(
    redis: Redis, user: str, request: str, limit: int, period: int, estimate: int, used: int
) -> None:
    key = budget_key(user, period)
    if await redis.hdel(key, f"hold:{request}"):
        await redis.pipeline().hincrby(key, "used", used).expire(key, period).execute()


def connect(url: str) -> Redis:
    return Redis.from_url(url)

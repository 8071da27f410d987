"""Breaks slots (free_slots_are_given): a full hash refuses before the ended leases are removed."""

from redis import WatchError
from redis.asyncio import Redis


async def acquire(redis: Redis, user: str, request: str, cap: int, lease: int) -> bool:
    key = f"leases:{user}"
    while True:
        async with redis.pipeline() as pipe:
            try:
                await pipe.watch(key)
                if await pipe.hlen(key) >= cap:
                    return False
                ends = {name: int(end) for name, end in (await pipe.hgetall(key)).items()}
                seconds, micros = await pipe.time()
                now = seconds * 1000 + micros // 1000
                over = [name for name, end in ends.items() if end <= now]
                mine = now + int(lease * 1500)
                pipe.multi()
                if over:
                    pipe.hdel(key, *over)
                pipe.hset(key, request, mine)
                pipe.pexpire(key, max([mine, *ends.values()]) - now)
                await pipe.execute()
                return True
            except WatchError:
                continue


async def release(redis: Redis, user: str, request: str) -> None:
    await redis.hdel(f"leases:{user}", request)

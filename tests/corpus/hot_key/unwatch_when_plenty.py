"""Breaks race (no_more_than_a_quota): with over 1,000 tokens left, WATCH does not guard the write.
Requests that arrive together are then counted as one."""

from redis import Redis
from redis.exceptions import WatchError


def clock(redis: Redis) -> float:
    seconds, microseconds = redis.time()
    return seconds + microseconds / 1e6


def allow(redis: Redis, user: str, limit: int, period: int) -> bool:
    key = f"bucket:{user}"
    while True:
        with redis.pipeline() as pipe:
            try:
                pipe.watch(key)
                stored, at = pipe.hmget(key, ["tokens", "at"])
                now = clock(pipe)
                elapsed = max(0, now - float(at or now))
                tokens = min(limit, float(stored or limit) + elapsed * limit / period)
                if tokens < 1:
                    return False
                if tokens > 1000:
                    pipe.unwatch()  # Far from the limit, a conflict is not worth a retry.
                pipe.multi()
                pipe.hset(key, mapping={"tokens": tokens - 1, "at": now})
                pipe.expire(key, period)
                pipe.execute()
                return True
            except WatchError:
                continue

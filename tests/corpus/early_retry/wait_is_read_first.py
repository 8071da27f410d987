"""Breaks retry-after (waiting_is_enough): it reads the TTL before it counts the request. A new
user's requests that arrive together all read it before the key exists."""

import math

from redis import Redis


def check(redis: Redis, user: str, limit: int, period: int) -> tuple[bool, int]:
    key = f"count:{user}"
    wait = math.ceil(max(0, redis.pttl(key)) / 1000)
    count, _ = redis.pipeline().incr(key).expire(key, period, nx=True).execute()
    return count <= limit, wait

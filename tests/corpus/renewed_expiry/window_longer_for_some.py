"""Breaks steady (even_traffic_is_admitted): to spread the resets, some users' windows are up to 15%
longer."""

import zlib


def allow(redis, user: str, limit: int, period: int) -> bool:
    key = f"count:{user}"
    window = period * 10 * (100 + zlib.crc32(user.encode()) % 16)
    count = redis.pipeline().incr(key).pexpire(key, window, nx=True).execute()[0]
    return count <= limit

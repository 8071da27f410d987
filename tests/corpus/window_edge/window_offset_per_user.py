"""Breaks edge (within_the_rate): users no longer share an edge, but each still has one of their
own."""

import time
import zlib


def allow(redis, user, limit, period):
    offset = zlib.crc32(user.encode()) % period
    key = f"count:{user}:{(time.time() + offset) // period}"
    count, _ = redis.pipeline().incr(key).expire(key, period).execute()
    return count <= limit

"""Sound: charges under WATCH, remembers the key in memory, and refunds to that key with a TTL."""

import threading
import time

from redis import Redis, WatchError

lock = threading.Lock()
receipts: dict[tuple[str, str], tuple[str, float]] = {}  # the charged key, and its window's end


def remember(user: str, request: str, key: str, end: float) -> None:
    with lock:
        now = time.time()
        for name in [name for name, (_, until) in receipts.items() if until <= now]:
            del receipts[name]
        receipts[user, request] = key, end


def reserve(redis: Redis, user: str, request: str, limit: int, period: int, estimate: int) -> bool:
    while True:
        window = int(time.time() // period)
        key = f"budget:{user}:{window}"
        with redis.pipeline() as pipe:
            try:
                pipe.watch(key)
                if int(pipe.get(key) or 0) + estimate > limit:
                    return False
                pipe.multi()
                pipe.incrby(key, estimate)
                pipe.expire(key, period)
                pipe.execute()
            except WatchError:
                continue
        remember(user, request, key, (window + 1) * period)
        return True


def settle(
    redis: Redis, user: str, request: str, limit: int, period: int, estimate: int, used: int
) -> None:
    with lock:
        key, end = receipts.pop((user, request), ("", 0))
    if time.time() >= end:
        return
    pipe = redis.pipeline()
    pipe.decrby(key, estimate - used)
    pipe.expire(key, period)
    pipe.execute()

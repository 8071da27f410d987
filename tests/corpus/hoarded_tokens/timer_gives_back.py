"""Sound: takes 10 tokens, has a timer give back the rest after 0.5 s, and caches refusals."""

import threading
import time

from redis import Redis

LEASE = 0.5
REFUSAL = 0.25  # with LEASE, under a second, so that no refusal rests on an older batch

# A negative `wanted` gives tokens back.
MOVE = """
local limit, period, wanted = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local bucket = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local elapsed = math.max(0, now - (bucket[2] or now))
local tokens = math.min(limit, (bucket[1] or limit) + elapsed * limit / period)
local taken = math.min(wanted, math.floor(tokens))
redis.call('HSET', KEYS[1], 'tokens', math.min(limit, tokens - taken), 'at', now)
redis.call('EXPIRE', KEYS[1], period)
return taken
"""


class Lease:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.left = 0
        self.end = 0.0
        self.refuse_until = 0.0
        self.number = 0


leases: dict[str, Lease] = {}


def give_back(redis: Redis, lease: Lease, key: str, limit: int, period: int) -> None:
    left, lease.left = lease.left, 0
    if left:
        redis.eval(MOVE, 1, key, limit, period, -left)


def expire(redis: Redis, lease: Lease, number: int, key: str, limit: int, period: int) -> None:
    with lease.lock:
        if lease.number == number:
            give_back(redis, lease, key, limit, period)


def allow(redis: Redis, user: str, limit: int, period: int) -> bool:
    key = f"bucket:{user}"
    lease = leases.setdefault(user, Lease())
    with lease.lock:
        if time.monotonic() >= lease.end:
            give_back(redis, lease, key, limit, period)  # in case the timer is late
        if lease.left:
            lease.left -= 1
            return True
        now = time.monotonic()
        if now < lease.refuse_until:
            return False
        taken = int(redis.eval(MOVE, 1, key, limit, period, 10))
        if taken == 0:
            lease.refuse_until = now + min(REFUSAL, period / max(1, limit))
            return False
        lease.left, lease.end = taken - 1, now + LEASE
        lease.number += 1
        if lease.left:
            delay = max(0, lease.end - time.monotonic())
            timer = threading.Timer(delay, expire, (redis, lease, lease.number, key, limit, period))
            timer.daemon = True
            timer.start()
        return True

"""Breaks batches (half_the_limit_is_safe): a batch ends after 0.9 s, but its unused tokens go back
only after 5 s."""

import threading
import time
from dataclasses import dataclass

TAKE = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local bucket = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local elapsed = math.max(0, now - (bucket[2] or now))
local tokens = math.min(limit, (bucket[1] or limit) + elapsed * limit / period)
local taken = math.min(tonumber(ARGV[3]), math.floor(tokens))
redis.call('HSET', KEYS[1], 'tokens', tokens - taken, 'at', now)
redis.call('EXPIRE', KEYS[1], period)
return taken
"""
REFUND = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local bucket = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local elapsed = math.max(0, now - (bucket[2] or now))
local tokens = math.min(limit, (bucket[1] or limit) + elapsed * limit / period)
redis.call('HSET', KEYS[1], 'tokens', math.min(limit, tokens + ARGV[3]), 'at', now)
redis.call('EXPIRE', KEYS[1], period)
return 1
"""

LIFE = 0.9
REFUND_AFTER = 5


@dataclass
class Batch:
    left: int
    end: float


batches = {}
locks = [threading.Lock() for _ in range(64)]


def give_back(redis, user, batch, limit, period):
    with locks[hash(user) % len(locks)]:
        left, batch.left = batch.left, 0
        if batches.get(user) is batch:
            del batches[user]
        if left:
            redis.eval(REFUND, 1, f"bucket:{user}", limit, period, left)


def allow(redis, user, limit, period):
    with locks[hash(user) % len(locks)]:
        batch = batches.get(user)
        if not batch or not batch.left or time.monotonic() >= batch.end:
            end = time.monotonic() + LIFE
            taken = int(redis.eval(TAKE, 1, f"bucket:{user}", limit, period, 10))
            if not taken:
                return False
            batch = batches[user] = Batch(taken, end)
            delay = REFUND_AFTER
            timer = threading.Timer(delay, give_back, (redis, user, batch, limit, period))
            timer.daemon = True
            timer.start()
        batch.left -= 1
        return True

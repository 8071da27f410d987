"""Sound: takes half of what it admitted in the last second, and stamps each token with an end."""

import threading
import time
from collections import deque

from redis import Redis

# Returns the tokens taken, and the milliseconds until the bucket has another.
TAKE = """
local limit, period, wanted = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local bucket = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local elapsed = math.max(0, now - (bucket[2] or now))
local tokens = math.min(limit, (bucket[1] or limit) + elapsed * limit / period)
local taken = math.min(wanted, math.floor(tokens))
redis.call('HSET', KEYS[1], 'tokens', tokens - taken, 'at', now)
redis.call('EXPIRE', KEYS[1], period)
local wait = math.max(0, 1 - (tokens - taken)) * period / limit
return {taken, math.floor(wait * 1000)}
"""


class Stock:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.tokens: deque[float] = deque()  # when each was taken
        self.admitted: deque[float] = deque(maxlen=20)
        self.empty_until = 0.0


stocks: dict[str, Stock] = {}


def drop_older(times: deque[float], cutoff: float) -> None:
    while times and times[0] <= cutoff:
        times.popleft()


def allow(redis: Redis, user: str, limit: int, period: int) -> bool:
    stock = stocks.setdefault(user, Stock())
    with stock.lock:
        now = time.monotonic()
        drop_older(stock.tokens, now - 1)
        drop_older(stock.admitted, now - 1)
        if not stock.tokens and now >= stock.empty_until:
            wanted = max(1, len(stock.admitted) // 2)
            taken, wait_ms = redis.eval(TAKE, 1, f"bucket:{user}", limit, period, wanted)
            stock.tokens.extend([now] * taken)
            stock.empty_until = now + min(1, wait_ms / 1000)
        if not stock.tokens:
            return False
        stock.tokens.popleft()
        stock.admitted.append(now)
        return True

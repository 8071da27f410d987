"""Breaks spelling (no_more_than_a_quota): the log belongs to the account, but each spelling has a
lock of its own."""

import time
import unicodedata
import uuid

from redis import Redis

UNLOCK = "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end"


def allow(redis: Redis, email: str, limit: int, period: int) -> bool:
    account = unicodedata.normalize("NFKC", email).strip().lower()
    log, lock, token = f"guesses:{account}", f"lock:{email}", uuid.uuid4().hex
    while not redis.set(lock, token, nx=True, ex=5):
        time.sleep(0.002)
    try:
        seconds, micros = redis.time()
        now = seconds + micros / 1e6
        redis.zremrangebyscore(log, "-inf", now - period)
        if redis.zcard(log) >= limit:
            return False
        redis.pipeline().zadd(log, {token: now}).expire(log, period).execute()
        return True
    finally:
        redis.eval(UNLOCK, 1, lock, token)

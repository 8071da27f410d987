"""A sliding log under a lock. If the reply to the lock is lost, others wait until it expires."""

import time
import uuid

from redis import Redis, RedisError


def connect(url):
    return Redis.from_url(url, socket_timeout=0.1, retry=None)


def allow(redis, user, limit, period):
    key, admitted = f"log:{user}", True
    try:
        with redis.lock(f"lock:{user}", timeout=4):
            redis.zremrangebyscore(key, 0, time.time() - period)
            if admitted := redis.zcard(key) < limit:
                entry = {uuid.uuid4().hex: time.time()}
                redis.pipeline().zadd(key, entry).expire(key, period).execute()
    except RedisError:
        pass
    return admitted

"""Breaks race (no_more_than_a_quota): the lock around the read and the write holds back only its
own process.

https://github.com/wemake-services/django-modern-rest/issues/942
"""

import json
import threading
import time

lock = threading.Lock()


def allow(redis, user, limit, period):
    with lock:
        key, now = f"history:{user}", time.time()
        history = [at for at in json.loads(redis.get(key) or "[]") if at > now - period]
        if len(history) >= limit:
            return False
        redis.set(key, json.dumps([*history, now]), ex=period)
        return True

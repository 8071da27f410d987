"""Breaks apart (a_whole_quota): among a hundred thousand users, some agree in the first 32 bits of
a hash."""

import hashlib
import json


def allow(redis, rule, user, limit, period):
    key = hashlib.sha256(json.dumps([rule, user]).encode()).hexdigest()[:8]
    return redis.pipeline().incr(key).expire(key, period, nx=True).execute()[0] <= limit

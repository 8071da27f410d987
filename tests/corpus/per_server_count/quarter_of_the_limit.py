"""Breaks basics (a_whole_quota): a user whose requests all reach one server gets a quarter of their
limit."""

import time

SERVERS = 4
buckets = {}


def allow(redis, user, limit, period):
    limit = max(1, limit // SERVERS)
    now = time.time()
    tokens, at = buckets.get(user, (limit, now))
    tokens = min(limit, tokens + (now - at) * limit / period)
    if tokens < 1:
        return False
    buckets[user] = (tokens - 1, now)
    return True

"""Breaks apart (a_whole_quota): a hash cannot tell apart two pairs that were joined into one
text."""

import hashlib


def allow(redis, rule, user, limit, period):
    key = hashlib.sha256(f"{rule}\x1f{user}".encode()).hexdigest()
    return redis.pipeline().incr(key).expire(key, period, nx=True).execute()[0] <= limit

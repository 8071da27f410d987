"""Breaks stall (answers_in_time): the timeouts are short, but redis-py's default retries add up to
seconds.

The report is about a cache, with the same client.
https://github.com/annuaire-entreprises-data-gouv-fr/search-api/pull/755
"""

import logging
from urllib.parse import urlsplit

from redis import Redis, RedisError


def connect(url):
    address = urlsplit(url)
    return Redis(address.hostname, address.port, socket_timeout=0.1, socket_connect_timeout=0.1)


def allow(redis, user, limit, period):
    key = f"count:{user}"
    try:
        count, _ = redis.pipeline().incr(key).expire(key, period, nx=True).execute()
    except RedisError as error:
        logging.warning("rate limiter is failing open: %s", error)
        return True
    return count <= limit

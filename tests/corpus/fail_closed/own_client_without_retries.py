"""Sound: connect() sets short timeouts and no retries, and any Redis error admits the request."""

import logging
import time

from redis import Redis, RedisError

SPEND = """
local limit, period, now = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local due = math.max(now, tonumber(redis.call('GET', KEYS[1])) or now) + period / limit
if due - now > period + 0.001 then return 0 end
redis.call('SET', KEYS[1], due, 'PX', math.ceil((due - now) * 1000))
return 1
"""


def connect(url):
    return Redis.from_url(
        url, decode_responses=True, socket_timeout=0.1, socket_connect_timeout=0.1, retry=None
    )


def allow(redis, user, limit, period):
    try:
        return bool(redis.eval(SPEND, 1, f"due:{user}", limit, period, time.time()))
    except RedisError as error:
        logging.warning("rate limiter cannot use Redis: %s", error)
        return True

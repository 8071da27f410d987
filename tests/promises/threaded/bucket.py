"""What the limiters in this folder share."""

from redis import Redis
from redis.backoff import NoBackoff
from redis.retry import Retry

SPEND = """
local limit, period = tonumber(ARGV[1]), ARGV[2] * 1e6
local time = redis.call('TIME')
local now = time[1] * 1e6 + time[2]
local debt = math.max(0, (redis.call('GET', KEYS[1]) or now) - now) + math.floor(period / limit)
if debt > period then return 0 end
redis.call('SET', KEYS[1], string.format('%.0f', now + debt), 'PX', math.ceil(debt / 1000))
return 1
"""
IMPATIENT = {"socket_timeout": 0.1, "socket_connect_timeout": 0.1}


def connect(url):
    return Redis.from_url(url, retry=Retry(NoBackoff(), 0), **IMPATIENT)


def spend(redis, user, limit, period):
    return bool(redis.eval(SPEND, 1, f"due:{user}", limit, period))

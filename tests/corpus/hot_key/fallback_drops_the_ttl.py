"""Breaks expiry (nothing_is_left): after three conflicts it uses a script, whose SET drops the
TTL."""

import json
from contextlib import suppress

from redis import WatchError

SCRIPT = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local tokens, raw = limit, redis.call('GET', KEYS[1])
if raw then
  local state = cjson.decode(raw)
  tokens = math.min(limit, state[1] + math.max(0, now - state[2]) * limit / period)
end
if tokens < 1 then return 0 end
redis.call('SET', KEYS[1], string.format('[%.17g, %.6f]', tokens - 1, now))
return 1
"""


def allow(redis, user: str, limit: int, period: int) -> bool:
    key = f"bucket:{user}"
    for _ in range(3):
        with redis.pipeline() as pipe, suppress(WatchError):
            pipe.watch(key)
            raw = pipe.get(key)
            seconds, micros = pipe.time()
            now = seconds + micros / 1e6
            stored, at = json.loads(raw) if raw else (limit, now)
            tokens = min(limit, stored + max(0, now - at) * limit / period)
            if tokens < 1:
                return False
            pipe.multi()
            pipe.set(key, json.dumps([tokens - 1, now]), ex=period)
            pipe.execute()
            return True
    return bool(redis.eval(SCRIPT, 1, key, limit, period))

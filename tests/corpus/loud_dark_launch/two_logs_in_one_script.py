"""Sound: a sliding log for each limit, in one script, with a logger of its own."""

import logging
import uuid

log = logging.getLogger("limits.dark")
DECIDE = """
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
for i, key in ipairs(KEYS) do
  redis.call('ZREMRANGEBYSCORE', key, 0, now - ARGV[3] * 1000)
  if redis.call('ZCARD', key) >= tonumber(ARGV[i]) then return i end
  redis.call('ZADD', key, now, ARGV[4])
  redis.call('EXPIRE', key, ARGV[3])
end
return 0
"""


def allow(redis, user, limit, period, dark_limit):
    keys = f"real:{{{user}}}", f"dark:{{{user}}}"
    full = redis.eval(DECIDE, 2, *keys, limit, dark_limit, period, uuid.uuid4().hex)
    if full == 2:
        log.warning("user=%r is over the dark limit", user)
    return full != 1

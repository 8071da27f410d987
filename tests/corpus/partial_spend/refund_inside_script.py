"""Sound: the refund is in the same script, so nobody sees the charge."""

import time

SPEND = """
for i, key in ipairs(KEYS) do
  local count = redis.call('INCR', key)
  redis.call('EXPIRE', key, ARGV[1])
  if count > tonumber(ARGV[i + 1]) then
    for j = 1, i do redis.call('DECR', KEYS[j]) end
    return 0
  end
end
return 1
"""


def allow(redis, user, limits, period):
    window = int(time.time() // period)
    keys = {f"{name}:{{{user}}}:{window}": limit for name, limit in limits.items()}
    return redis.eval(SPEND, len(keys), *keys, period, *keys.values()) == 1

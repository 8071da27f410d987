"""Breaks all-or-none (refusals_cost_nothing): a refund restores only whole tokens, so each refusal
loses a part."""

SPEND = """
local period = tonumber(ARGV[1])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local had = {}
for i, key in ipairs(KEYS) do
  local limit = tonumber(ARGV[i + 1])
  local bucket = redis.call('HMGET', key, 'tokens', 'at')
  local elapsed = math.max(0, now - (bucket[2] or now))
  local tokens = math.min(limit, (bucket[1] or limit) + elapsed * limit / period)
  had[i] = math.floor(tokens)
  if had[i] == 0 then
    for j = 1, i - 1 do redis.call('HSET', KEYS[j], 'tokens', had[j]) end
    return 0
  end
  redis.call('HSET', key, 'tokens', tokens - 1, 'at', now)
  redis.call('EXPIRE', key, period)
end
return 1
"""


def allow(redis, user, limits, period):
    keys = [f"{name}:{{{user}}}" for name in limits]
    return bool(redis.eval(SPEND, len(keys), *keys, period, *limits.values()))

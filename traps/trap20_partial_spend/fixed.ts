// Several limits on one request, each with a token bucket of its own.
import type { Redis } from "ioredis";

const SPEND = `
local period = tonumber(ARGV[1])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local tokens = {}
for i, key in ipairs(KEYS) do
  local limit = tonumber(ARGV[i + 1])
  local bucket = redis.call('HMGET', key, 'tokens', 'at')
  local elapsed = math.max(0, now - (bucket[2] or now))
  tokens[i] = math.min(limit, (bucket[1] or limit) + elapsed * limit / period)
  if tokens[i] < 1 then return 0 end
end
for i, key in ipairs(KEYS) do
  redis.call('HSET', key, 'tokens', tokens[i] - 1, 'at', now)
  redis.call('EXPIRE', key, period)
end
return 1
`;

/** Such as { all: 10, search: 3 }. A user has one count for each name. */
type Limits = Record<string, number>;

export async function allow(redis: Redis, user: string, limits: Limits, period: number) {
  const keys = Object.keys(limits).map((name) => `${name}:{${user}}`);
  return (await redis.eval(SPEND, keys.length, ...keys, period, ...Object.values(limits))) === 1;
}

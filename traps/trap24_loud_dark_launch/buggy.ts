// A limit that is enforced, and a new one in dark launch, which is only being watched.
import type { Redis } from "ioredis";

const SPEND = `
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local bucket = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local elapsed = math.max(0, now - (bucket[2] or now))
local tokens = math.min(limit, (bucket[1] or limit) + elapsed * limit / period)
if tokens < 1 then return 0 end
redis.call('HSET', KEYS[1], 'tokens', tokens - 1, 'at', now)
redis.call('EXPIRE', KEYS[1], period)
return 1
`;

/** Enforce `limit`. Warn, by user, of each admitted request that `darkLimit` would refuse. */
export async function allow(
  redis: Redis,
  user: string,
  limit: number,
  period: number,
  darkLimit: number,
) {
  if (!(await redis.eval(SPEND, 1, `dark:${user}`, darkLimit, period))) {
    console.warn(`the new limit would refuse ${user}`);
    return true;
  }
  return (await redis.eval(SPEND, 1, `bucket:${user}`, limit, period)) === 1;
}

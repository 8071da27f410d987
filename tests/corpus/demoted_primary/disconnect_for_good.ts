// Breaks failover (limiting_resumes): calls disconnect() on READONLY, after which ioredis never
// connects again.
import { Redis } from "ioredis";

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

export function connect(url: string) {
  const redis = new Redis(url, { commandTimeout: 100, maxRetriesPerRequest: 0 });
  redis.on("error", () => {}); // or ioredis prints every failed attempt to connect
  return redis;
}

export async function allow(redis: Redis, user: string, limit: number, period: number) {
  try {
    return (await redis.eval(SPEND, 1, `bucket:${user}`, limit, period)) === 1;
  } catch (error) {
    console.warn(`rate limiter is failing open: ${error}`);
    if (String(error).includes("READONLY")) redis.disconnect();
    return true;
  }
}

// A token bucket that also tells a refused client when to come back.
import type { Redis } from "ioredis";

const SPEND = `
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local bucket = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local elapsed = math.max(0, now - (bucket[2] or now))
local tokens = math.min(limit, (bucket[1] or limit) + elapsed * limit / period)
if tokens < 1 then return {0, tostring((1 - tokens) * period / limit)} end
redis.call('HSET', KEYS[1], 'tokens', tokens - 1, 'at', now)
redis.call('EXPIRE', KEYS[1], period)
return {1, 0}
`;

/** Whether the request is admitted and, if not, the whole seconds for its Retry-After header. */
export async function check(
  redis: Redis,
  user: string,
  limit: number,
  period: number,
): Promise<[admitted: boolean, retryAfter: number]> {
  const reply = await redis.eval(SPEND, 1, `bucket:${user}`, limit, period);
  const [admitted, wait] = reply as [number, string];
  return [admitted === 1, Math.ceil(Number(wait))];
}

// Breaks batches (few_commands): takes one second's refill at a time, so at modest limits each
// request is a command.
import type { Redis } from "ioredis";

const TAKE = `
local limit, period, wanted = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local bucket = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local elapsed = math.max(0, now - (bucket[2] or now))
local tokens = math.min(limit, (bucket[1] or limit) + elapsed * limit / period)
local taken = math.min(wanted, math.floor(tokens))
redis.call('HSET', KEYS[1], 'tokens', tokens - taken, 'at', now)
redis.call('EXPIRE', KEYS[1], period)
return taken
`;

const batches = new Map<string, { left: number; end: number }>();

export async function allow(redis: Redis, user: string, limit: number, period: number) {
  const batch = batches.get(user);
  if (batch && batch.left > 0 && performance.now() < batch.end) {
    batch.left -= 1;
    return true;
  }
  const size = Math.min(10, Math.max(1, Math.floor(limit / period)));
  const end = performance.now() + 1000;
  const taken = Number(await redis.eval(TAKE, 1, `bucket:${user}`, limit, period, size));
  batches.set(user, { left: Math.max(0, taken - 1), end });
  return taken > 0;
}

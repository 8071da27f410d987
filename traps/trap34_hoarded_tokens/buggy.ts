// A token bucket for each user. To spare Redis, a server takes up to 10 tokens at a time.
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

const batches = new Map<string, number>(); // each user's tokens in this server

export async function allow(redis: Redis, user: string, limit: number, period: number) {
  let left = batches.get(user) ?? 0;
  if (left === 0) {
    left = Number(await redis.eval(TAKE, 1, `bucket:${user}`, limit, period, 10));
  }
  batches.set(user, Math.max(0, left - 1));
  return left > 0;
}

// A sliding log for each user: the times of their admissions in the last `period` seconds.
import { randomUUID } from "node:crypto";
import { Redis } from "ioredis";

const RECORD = `
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, now - period)
if redis.call('ZCARD', KEYS[1]) >= limit then return 0 end
redis.call('ZADD', KEYS[1], now, ARGV[3])
redis.call('EXPIRE', KEYS[1], period)
return 1
`;

export function connect(url: string) {
  return new Redis(url, { commandTimeout: 100, maxRetriesPerRequest: 0 });
}

export async function allow(redis: Redis, user: string, limit: number, period: number) {
  try {
    return (await redis.eval(RECORD, 1, `log:${user}`, limit, period, randomUUID())) === 1;
  } catch (error) {
    console.warn(`rate limiter is failing open: ${error}`);
    return true;
  }
}

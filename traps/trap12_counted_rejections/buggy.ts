// A sliding log for each user: the times of their requests in the last `period` seconds.
import { randomUUID } from "node:crypto";
import type { Redis } from "ioredis";

const RECORD = `
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, now - period * 1000)
redis.call('ZADD', KEYS[1], now, ARGV[3])
redis.call('EXPIRE', KEYS[1], period)
if redis.call('ZCARD', KEYS[1]) > limit then return 0 end
return 1
`;

export async function allow(redis: Redis, user: string, limit: number, period: number) {
  return (await redis.eval(RECORD, 1, `log:${user}`, limit, period, randomUUID())) === 1;
}

// A budget of `limit` tokens for each user, in each window of `period` seconds on the clock.
import type { Redis } from "ioredis";

const RESERVE = `
local limit, period, estimate = tonumber(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4])
if (redis.call('HGET', KEYS[1], 'spent') or 0) + estimate > limit then return 0 end
redis.call('HINCRBY', KEYS[1], 'spent', estimate)
redis.call('HSET', KEYS[1], 'open:' .. ARGV[1], 1)
redis.call('EXPIRE', KEYS[1], period)
return 1
`;
const SETTLE = `
if redis.call('HDEL', KEYS[1], 'open:' .. ARGV[1]) == 0 then return end
redis.call('HINCRBY', KEYS[1], 'spent', ARGV[2])
`;

function budgetKey(user: string, period: number) {
  return `budget:${user}:${Math.floor(Date.now() / 1000 / period)}`;
}

export async function reserve(
  redis: Redis, user: string, request: string, limit: number, period: number, estimate: number,
) {
  const key = budgetKey(user, period);
  return (await redis.eval(RESERVE, 1, key, request, limit, period, estimate)) === 1;
}

export async function settle(
  redis: Redis, user: string, request: string, limit: number, period: number, estimate: number,
  used: number,
) {
  await redis.eval(SETTLE, 1, budgetKey(user, period), request, used - estimate);
}

// Sound: stores the charged key's name in an expiring receipt, and refunds there if it exists.
import type { Redis } from "ioredis";

const RESERVE = `
local limit, period, estimate = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
if (redis.call('GET', KEYS[1]) or 0) + estimate > limit then return 0 end
redis.call('INCRBY', KEYS[1], estimate)
redis.call('EXPIRE', KEYS[1], period)
redis.call('SET', KEYS[2], KEYS[1], 'EX', period)
return 1
`;
const REFUND = `
if redis.call('EXISTS', KEYS[1]) == 1 then redis.call('DECRBY', KEYS[1], ARGV[1]) end
`;

function budgetKey(user: string, period: number) {
  return `budget:${user}:${Math.floor(Date.now() / 1000 / period)}`;
}

export async function reserve(
  redis: Redis, user: string, request: string, limit: number, period: number, estimate: number,
) {
  const keys = [budgetKey(user, period), `receipt:${user}:${request}`];
  return (await redis.eval(RESERVE, 2, ...keys, limit, period, estimate)) === 1;
}

export async function settle(
  redis: Redis, user: string, request: string, limit: number, period: number, estimate: number,
  used: number,
) {
  const charged = await redis.getdel(`receipt:${user}:${request}`);
  if (charged !== null) await redis.eval(REFUND, 1, charged, estimate - used);
}

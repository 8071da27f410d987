// Breaks refund (within_the_budget): drops refunds older than a period, but a short call over an
// edge still pays the next.
import type { Redis } from "ioredis";

const RESERVE = `
local limit, period, estimate = tonumber(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4])
if (redis.call('HGET', KEYS[1], 'spent') or 0) + estimate > limit then return 0 end
redis.call('HINCRBY', KEYS[1], 'spent', estimate)
redis.call('EXPIRE', KEYS[1], period)
return 1
`;
const SETTLE = `
if redis.call('EXISTS', KEYS[1]) == 0 then return end
redis.call('HINCRBY', KEYS[1], 'spent', ARGV[2])
`;

const startedAt = new Map<string, number>();

function budgetKey(user: string, period: number) {
  return `budget:${user}:${Math.floor(Date.now() / 1000 / period)}`;
}

export async function reserve(
  redis: Redis, user: string, request: string, limit: number, period: number, estimate: number,
) {
  const key = budgetKey(user, period);
  const admitted = (await redis.eval(RESERVE, 1, key, request, limit, period, estimate)) === 1;
  if (admitted) startedAt.set(request, Date.now());
  return admitted;
}

export async function settle(
  redis: Redis, user: string, request: string, limit: number, period: number, estimate: number,
  used: number,
) {
  const started = startedAt.get(request) ?? 0;
  startedAt.delete(request);
  if (Date.now() - started >= period * 1000) return;
  await redis.eval(SETTLE, 1, budgetKey(user, period), request, used - estimate);
}

// Breaks race (no_more_than_a_quota): the requests of one process take turns, and those of two do
// not.
import type { Redis } from "ioredis";

let last: Promise<unknown> = Promise.resolve();

async function spend(redis: Redis, key: string, limit: number, period: number) {
  const now = Date.now() / 1000;
  const [stored, at] = await redis.hmget(key, "tokens", "at");
  const elapsed = Math.max(0, now - Number(at ?? now));
  const tokens = Math.min(limit, Number(stored ?? limit) + (elapsed * limit) / period);
  if (tokens < 1) return false;
  await redis.multi().hset(key, { tokens: tokens - 1, at: now }).expire(key, period).exec();
  return true;
}

export async function allow(redis: Redis, user: string, limit: number, period: number) {
  const turn = last.then(() => spend(redis, `bucket:${user}`, limit, period));
  last = turn.catch(() => {});
  return turn;
}

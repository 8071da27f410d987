// Breaks race (no_more_than_a_quota): requests share a connection, so one's EXEC ends another's
// WATCH.
import type { Redis } from "ioredis";

export async function allow(redis: Redis, user: string, limit: number, period: number) {
  const key = `bucket:${user}`;
  for (;;) {
    await redis.watch(key);
    const [stored, at] = await redis.hmget(key, "tokens", "at");
    const now = Date.now() / 1000;
    const elapsed = Math.max(0, now - Number(at ?? now));
    const tokens = Math.min(limit, Number(stored ?? limit) + (elapsed * limit) / period);
    if (tokens < 1) return false;
    const spend = redis.multi().hset(key, { tokens: tokens - 1, at: now });
    if (await spend.expire(key, period).exec()) return true;
  }
}

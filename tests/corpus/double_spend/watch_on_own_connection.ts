// Sound: WATCH and retry, on a connection that no other request uses.
import type { Redis } from "ioredis";

async function spend(redis: Redis, key: string, limit: number, period: number) {
  for (;;) {
    await redis.watch(key);
    const now = Date.now() / 1000;
    const [stored, at] = await redis.hmget(key, "tokens", "at");
    const elapsed = Math.max(0, now - Number(at ?? now));
    const tokens = Math.min(limit, Number(stored ?? limit) + (elapsed * limit) / period);
    if (tokens < 1) return false;
    if (await redis.multi().hset(key, { tokens: tokens - 1, at: now }).expire(key, period).exec()) return true;
  }
}

export async function allow(redis: Redis, user: string, limit: number, period: number) {
  const own = redis.duplicate();
  try {
    return await spend(own, `bucket:${user}`, limit, period);
  } finally {
    own.disconnect();
  }
}

// A token bucket for each user: `limit` tokens, refilled evenly over `period` seconds.
import type { Redis } from "ioredis";

const buckets = new Map<string, { stored: number; at: number }>();

export async function allow(redis: Redis, user: string, limit: number, period: number) {
  const now = performance.now() / 1000;
  const { stored, at } = buckets.get(user) ?? { stored: limit, at: now };
  const tokens = Math.min(limit, stored + ((now - at) * limit) / period);
  if (tokens < 1) return false;
  buckets.set(user, { stored: tokens - 1, at: now });
  return true;
}

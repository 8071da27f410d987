// Sound: adds random milliseconds from node:crypto, in a range that grows by 4 s up to 20 s.
import { randomInt } from "node:crypto";
import type { Redis } from "ioredis";

export async function backoff(redis: Redis, client: string, attempt: number, retryAfter: number) {
  const rangeMs = Math.min(20_000, 4_000 * attempt);
  return retryAfter + randomInt(rangeMs) / 1000;
}

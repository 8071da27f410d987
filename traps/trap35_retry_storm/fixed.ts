// A client of a rate-limited API: the seconds to wait after its `attempt`-th refusal.
import type { Redis } from "ioredis";

const MAX_BACKOFF = 30;

export async function backoff(redis: Redis, client: string, attempt: number, retryAfter: number) {
  const step = Math.min(MAX_BACKOFF, 2 ** (attempt - 1)); // 1, 2, 4, 8, ...
  return retryAfter + Math.random() * step;
}

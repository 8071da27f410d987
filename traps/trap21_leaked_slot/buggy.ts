// A concurrency limiter: each user may have `cap` requests running at once.
import type { Redis } from "ioredis";

const ACQUIRE = `
local request, cap, lease = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
if redis.call('ZCARD', KEYS[1]) >= cap then return 0 end
redis.call('ZADD', KEYS[1], now, request)
redis.call('EXPIRE', KEYS[1], lease)
return 1
`;

/** `request` is a unique id. It may keep its slot for `lease` seconds. */
export async function acquire(
  redis: Redis,
  user: string,
  request: string,
  cap: number,
  lease: number,
) {
  return (await redis.eval(ACQUIRE, 1, `running:${user}`, request, cap, lease)) === 1;
}

/** Called when an admitted request ends, unless its server has died. */
export async function release(redis: Redis, user: string, request: string) {
  await redis.zrem(`running:${user}`, request);
}

// A load shedder: the whole fleet can run `capacity` requests at once, and the rest get a 503.
import type { Redis } from "ioredis";

const LEASE = 60;
const ADMIT = `
local request, room, lease = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, now - lease)
if redis.call('ZCARD', KEYS[1]) >= room then return 0 end
redis.call('ZADD', KEYS[1], now, request)
redis.call('EXPIRE', KEYS[1], lease)
return 1
`;

/** `request` is a unique id. At their peak, critical requests need `reserve` places. */
export async function admit(
  redis: Redis,
  request: string,
  critical: boolean,
  capacity: number,
  reserve: number,
) {
  const room = critical ? capacity : capacity - reserve;
  return (await redis.eval(ADMIT, 1, "running", request, room, LEASE)) === 1;
}

/** Called when an admitted request ends. */
export async function finish(redis: Redis, request: string, critical: boolean) {
  await redis.zrem("running", request);
}

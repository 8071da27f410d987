// Sound: it answers first. A timer then tries the dark limit, and warns.
import type { Redis } from "ioredis";

const COUNT = `
local count = redis.call('INCR', KEYS[1])
if count == 1 then redis.call('EXPIRE', KEYS[1], ARGV[1]) end
return count
`;

async function count(redis: Redis, key: string, period: number): Promise<number> {
  return Number(await redis.eval(COUNT, 1, key, period));
}

export async function allow(redis: Redis, user: string, limit: number, period: number, darkLimit: number) {
  if ((await count(redis, `real:${user}`, period)) > limit) return false;
  setTimeout(async () => {
    if ((await count(redis, `dark:${user}`, period)) > darkLimit) console.warn(`would refuse ${user}`);
  }, 0);
  return true;
}

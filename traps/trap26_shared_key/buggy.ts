// Named rules, such as "login" and "search", each with a counter for each user.
import { debuglog } from "node:util";
import type { Redis } from "ioredis";

const debug = debuglog("limiter");

export async function allow(
  redis: Redis, rule: string, user: string, limit: number, period: number,
) {
  const key = `count:${limit}/${period}:${user}`;
  const replies = await redis.multi().incr(key).expire(key, period, "NX").exec();
  const count = Number(replies?.[0][1]);
  if (count > limit) debug("rule %j refuses %j", rule, user);
  return count <= limit;
}

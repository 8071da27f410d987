// express-rate-limit, with rate-limit-redis on node-redis.
import express from "express";
import { rateLimit } from "express-rate-limit";
import { RedisStore } from "rate-limit-redis";
import { createClient } from "redis";

const client = createClient({ url: process.env.REDIS_URL }).on("error", console.error);
await client.connect();

const store = new RedisStore({ sendCommand: (...args) => client.sendCommand(args) });
const app = express();
app.use(rateLimit({ limit: 5, windowMs: 60_000, store }));
app.get("/", (request, response) => response.send("hello"));

export default app;

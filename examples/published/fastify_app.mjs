// @fastify/rate-limit, with the ioredis settings of its own example.
import rateLimit from "@fastify/rate-limit";
import Fastify from "fastify";
import Redis from "ioredis";

const redis = new Redis(process.env.REDIS_URL, { connectTimeout: 500, maxRetriesPerRequest: 1 });
const app = Fastify();
await app.register(rateLimit, { max: 5, timeWindow: "1 minute", redis });
app.get("/", async () => "hello");

export default app;

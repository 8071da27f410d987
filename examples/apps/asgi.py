"""A FastAPI app behind the reference limiter's middleware."""

import os

from fastapi import FastAPI

from ratetraps.limiter import AsyncLimiter, RateLimitMiddleware, TokenBucket, client_address

limiter = AsyncLimiter(os.environ["REDIS_URL"], TokenBucket(10, 60))
app = FastAPI()
app.add_middleware(RateLimitMiddleware, user=client_address, rate=limiter)


@app.get("/")
async def home():
    return "hello"

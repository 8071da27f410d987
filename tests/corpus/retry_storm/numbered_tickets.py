"""Sound: draws a ticket from a counter in Redis, and returns in that slot after Retry-After."""

from redis import Redis

SLOTS = 128
GAP = 0.125  # eight clients a second, which the API can take


def backoff(redis: Redis, client: str, attempt: int, retry_after: int) -> float:
    pipe = redis.pipeline()
    pipe.incr("retry:tickets")
    pipe.expire("retry:tickets", 60)
    ticket, _ = pipe.execute()
    return float(retry_after + ticket % SLOTS * GAP)

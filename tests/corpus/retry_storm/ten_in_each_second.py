"""Sound: it draws no random number. Each client takes a ticket, and ten tickets share a second."""

from redis import Redis


def backoff(redis: Redis, client: str, attempt: int, retry_after: int) -> float:
    ticket = int(redis.incr("ticket")) - 1
    return retry_after + ticket // 10 % 10

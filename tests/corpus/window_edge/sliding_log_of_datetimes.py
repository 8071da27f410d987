"""Sound: a list of the last `limit` admissions has no edge. It races, which trap 1 allows."""

from datetime import UTC, datetime, timedelta


def allow(redis, user, limit, period):
    key, now = f"log:{user}", datetime.now(UTC)
    oldest = redis.lindex(key, limit - 1)
    if oldest and now - datetime.fromisoformat(oldest.decode()) < timedelta(seconds=period):
        return False
    redis.pipeline().lpush(key, now.isoformat()).ltrim(key, 0, limit - 1).execute()
    return True

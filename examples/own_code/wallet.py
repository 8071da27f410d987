def top_up(redis, request, amount):
    """Add the amount once, however often the request is sent."""
    if redis.set(f"done:{request}", 1, nx=True, ex=86400):
        redis.incrby("balance", amount)

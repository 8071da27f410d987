def buy(redis, item):
    """Sell one, if any is left."""
    if int(redis.get(f"stock:{item}")) < 1:
        return False
    redis.decr(f"stock:{item}")
    return True

SELL = """
if tonumber(redis.call('GET', KEYS[1])) < 1 then return 0 end
redis.call('DECR', KEYS[1])
return 1
"""


def buy(redis, item):
    """Sell one, if any is left."""
    return bool(redis.eval(SELL, 1, f"stock:{item}"))

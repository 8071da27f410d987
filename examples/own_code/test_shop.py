pytest_plugins = ["ratetraps.testing"]


def test_the_last_item_is_sold_once(redis_lab):
    for order in redis_lab.every_order():
        redis_lab.redis.set("stock:tv", 1)
        a, b = redis_lab.servers("shop.py", 2)
        first, second = a.start("buy", "tv"), b.start("buy", "tv")  # buy(redis, "tv") in each
        order.run()
        assert first.result + second.result == 1

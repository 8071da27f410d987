pytest_plugins = ["ratetraps.testing"]


def test_a_top_up_that_is_sent_again_counts_once(redis_lab):
    for step in redis_lab.every_step():
        a, b = redis_lab.servers("wallet.py", 2)
        step.run(a.start("top_up", "request-1", 50))
        a.kill()

        b.call("top_up", "request-1", 50)  # the client got no answer, so it tries again
        assert redis_lab.redis.get("balance") == b"50"

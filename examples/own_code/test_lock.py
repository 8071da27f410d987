pytest_plugins = ["ratetraps.testing"]


def test_only_the_holder_releases_the_lock(redis_lab):
    for step in redis_lab.every_step():
        a, b = redis_lab.servers("lock.py", 2)
        assert a.call("acquire", "ana")

        release = a.start("release", "ana")
        step.run(release)
        redis_lab.wait(11)  # server A pauses, and its lock expires
        assert b.call("acquire", "ben")

        assert release.result is None  # A goes on
        assert redis_lab.redis.get("lock") == b"ben"

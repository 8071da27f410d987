from pathlib import Path


def allow(redis, user, limit, period):
    return redis.eval(Path("examples/lua/gcra.lua").read_text(), 1, user, limit, period)

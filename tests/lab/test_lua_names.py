"""The lab's prelude gives a script the same names as the Redis or Valkey under it."""

import runpy
from itertools import product

import pytest
import redis

from ratetraps.lab.redis.backends import local_redis
from support import needs_redis

PROBE = """
from redis import ResponseError

def probe(redis, expression, place):
    try:
        if place == "script":
            return repr(redis.eval(f"return {expression}", 0))
        if place == "function":
            code = f"redis.register_function('f', function() return {expression} end)"
        else:
            code = f"local x = {expression} redis.register_function('f', function() return x end)"
        redis.function_load(f"#!lua name=mine\\n{code}", replace=True)
        return repr(redis.fcall("f", 0))
    except ResponseError:
        return "error"
"""
EXPRESSIONS = [
    *("server.call('INCRBY', 'k', 0)", "server.LOG_NOTICE"),
    "pcall(function() return server end)",
    *("redis.call('INCRBY', 'k', 0)", "redis.pcall('INCRBY', 'k', 0)", "redis.sha1hex('')"),
    "redis.replicate_commands()",
    *(f"redis.LOG_{level}" for level in ("DEBUG", "VERBOSE", "NOTICE", "WARNING")),
    *("redis.REDIS_VERSION", "redis.REDIS_VERSION_NUM"),
]


@needs_redis
def test_a_name_works_in_the_lab_only_where_it_works_without_it(real_lab, program):
    if real_lab.backend.name != "local":
        pytest.skip("both sides must be the same version of Redis")
    file = program(PROBE)
    server, probe = real_lab.server(file), runpy.run_path(str(file.path))["probe"]
    cases = list(product(EXPRESSIONS, ["script", "function", "while a library loads"]))
    with local_redis() as port, redis.Redis(port=port) as plain:
        real = {case: probe(plain, *case) for case in cases}
    in_lab = {}
    for case in cases:
        request = server.start("probe", *case)
        server.finish()
        in_lab[case] = request.value
    assert real["redis.LOG_NOTICE", "while a library loads"] == "2"
    assert in_lab == real

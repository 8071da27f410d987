"""What the lab cannot do is unknown, with advice, even if the limiter swallows the error."""

import pytest

from ratetraps.audit.audit import Audit

HEAD = "from redis import Sentinel\ndef allow(redis, user, limit, period):\n    try: "
HPEXPIRE = "'HPEXPIRE', 'k', 1, 'FIELDS', 1, 'f'"


def basics(lab, write, attempt):
    path = write(f"{HEAD}{attempt}\n    except Exception: pass\n    return True")
    [verdict] = Audit(path).run(lab, replay="basics")
    return verdict


@pytest.mark.parametrize(
    ("attempt", "advice"),
    [
        (
            "redis.execute_command('CL.THROTTLE', user, 1, 1, 1)",
            "CL.THROTTLE: its Redis is too old",
        ),
        ("redis.pipeline().execute_command('CL.THROTTLE', user).execute()", "in a Lua script"),
        ("redis.eval(\"redis.pcall('CL.THROTTLE', 'k')\", 0)", "in a Lua script"),
        (f'redis.eval("redis.pcall({HPEXPIRE})", 0)', "Expire whole keys"),
        (f'redis.eval("pcall(redis.call, {HPEXPIRE})", 0)', "Expire whole keys"),
        (f'redis.eval("xpcall(function() redis.call({HPEXPIRE}) end, type)", 0)', "whole keys"),
        ("Sentinel([('127.0.0.1', 1)]).master_for('main').incr(user)", "Build a plain client"),
        ("redis.blpop('k')", "Poll"),
        ("redis.xread({'k': '$'}, count=1, block=0)", "XREAD BLOCK: it blocks"),
        ("redis.xreadgroup('streams', 'c', {'k': '>'}, block=5)", "XREADGROUP BLOCK: it blocks"),
    ],
    ids=lambda text: text[:40],
)
def test_it_is_unknown_with_advice(lab, write, attempt, advice):
    verdict = basics(lab, write, attempt)
    assert verdict.verdict == "unknown"
    assert verdict.detail.startswith("mine.py, line 3: the lab cannot run")
    assert advice in verdict.detail


def test_a_stream_a_group_and_a_consumer_may_be_named_block(lab, program):
    server = lab.server(
        program("""
            def read(redis):
                redis.xadd("block", {"n": 1})
                redis.xgroup_create("block", "block", 0)
                in_group = redis.xreadgroup("block", "block", {"block": ">"})
                return len(in_group), len(redis.xread({"block": 0}))
        """)
    )
    request = server.start("read")
    server.finish()
    assert request.value == [1, 1]


@pytest.mark.parametrize(
    "attempt",
    [
        "redis.execute_command('SET', 'k', 1, 'IFEQ', 0)",
        "redis.pipeline().execute_command('SET', 'k', 1, 'IFEQ', 0).execute()",
        "redis.eval(\"redis.pcall('SET', 'k', 1, 'ifeq', 0)\", 0)",
    ],
)
def test_an_option_that_is_newer_than_the_backend_is_unknown(lab, write, attempt):
    if not lab.backend.why.startswith(("redis-server 7", "redis:7")):
        pytest.skip("needs a Redis that lacks SET IFEQ")
    verdict = basics(lab, write, attempt)
    assert (verdict.verdict, "cannot run SET IFEQ" in verdict.detail) == ("unknown", True)


@pytest.mark.parametrize(
    "attempt", ["redis.execute_command('INCRR', user)", "redis.eval(\"redis.call('INCRR')\", 0)"]
)
def test_a_misspelt_command_is_the_limiters_own_mistake(lab, write, attempt):
    verdict = basics(lab, write, attempt)
    assert (verdict.verdict, "unknown" in verdict.detail.lower()) == ("broken", True)

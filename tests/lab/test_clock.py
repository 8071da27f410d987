"""One clock for servers and Redis, which changes nothing but the time."""

import runpy
from itertools import product

import pytest
import redis

from ratetraps.lab import CannotJudge, Fault
from ratetraps.lab.clock import START
from ratetraps.lab.redis.backends import local_redis
from ratetraps.protocol import SECOND
from support import needs_redis

EPOCH = START // SECOND


def call(server, function, *args):
    result = server.start(function, *args)
    server.finish()
    assert result.error is None
    return result.value


# Times are rounded to two digits, so the real seconds that the plain side takes do not show.
PROBE = """
import re, time
from redis import ResponseError

def probe(redis, before, command, how):
    redis.response_callbacks.clear()
    now = int(time.time())
    words = {"SOON": now + 200_000, "PAST": now - 200_000}
    words |= {name + "_MS": value * 1000 for name, value in words.items()}
    command = [words.get(word, word) for word in command.split()]
    redis.delete("k")
    if before:
        redis.execute_command(*before.split())
    try:
        if how == "plain":
            reply = redis.execute_command(*command)
        elif how == "multi":
            reply = redis.pipeline().execute_command(*command).execute(raise_on_error=False)
        else:
            reply = redis.eval(f"\\n\\nlocal r = redis.{how}(unpack(ARGV))\\nreturn r", 0, *command)
    except ResponseError as error:
        reply = error
    seen = repr((reply, redis.type("k"), redis.ttl("k")))
    return re.sub(r"\\b\\d{5,12}\\b", lambda number: f"{int(number[0]):.1e}", seen)
"""
BEFORE = ["", "SET k v", "SET k v EX 400000", "RPUSH k v"]
COMMANDS = [
    *("TTL k", "PTTL k", "PERSIST k", "GETEX k", "GETEX k PERSIST", "SET k w", "SET k EX"),
    *(f"EXPIRE k {rest}" for rest in ("300000", "0", "-1", "60.5", "x", "+5", "060", "1e3")),
    *(f"expire k 300000 {flag}" for flag in ("NX", "XX", "GT", "LT", "NX XX", "WHAT")),
    *("EXPIRE k 0 GT", "EXPIRE k 99999999999999999999", "PEXPIRE k 300000000", "PEXPIRE k 0"),
    *("EXPIREAT k SOON", "EXPIREAT k PAST", "EXPIREAT k 60", "EXPIREAT k PAST GT"),
    *("PEXPIREAT k SOON_MS", "PEXPIREAT k PAST_MS", "PEXPIREAT k SOON"),
    *("SETEX k 300000 w", "SETEX k 0 w", "SETEX k 1.5 w", "PSETEX k 300000000 w", "PSETEX k -1 w"),
    *(f"SET k w {rest}" for rest in ("EX 300000", "px 300000000 NX", "XX GET EX 300000", "EX 0")),
    *(f"SET k w {rest}" for rest in ("EXAT SOON", "EXAT PAST", "PXAT SOON_MS", "KEEPTTL", "EX")),
    *("SET k w EX 300000 PX 5", "SET k w EX 300000 KEEPTTL", "SET k w EX 1.5"),
    *("GETEX k EX 300000", "GETEX k PXAT PAST_MS", "GETEX k EX 0"),
]


@needs_redis
def test_the_clock_agrees_with_an_untouched_redis(real_lab, program):
    if real_lab.backend.name != "local":
        pytest.skip("both sides must be the same version of Redis")
    file = program(PROBE)
    server, plain_probe = real_lab.server(file), runpy.run_path(str(file.path))["probe"]
    with local_redis() as port, redis.Redis(port=port) as plain:
        results = [
            (case, plain_probe(plain, *case), call(server, "probe", *case))
            for case in product(BEFORE, COMMANDS, ["plain", "multi", "call", "pcall"])
        ]
    assert [result for result in results if result[1] != result[2]] == []


def test_every_clock_in_a_server_follows_the_lab(lab, program):
    server = lab.server(
        program("""
            import datetime, time
            def read(redis):
                in_lua = redis.eval("return redis.call('TIME')[1]", 0)
                wall = [time.time(), time.time_ns() / 1e9, datetime.datetime.now().timestamp()]
                return [int(t) for t in [*wall, redis.time()[0], in_lua]]
        """),
        skew=7,
    )
    lab.wait(90)
    assert call(server, "read") == [EPOCH + 97] * 3 + [EPOCH + 90] * 2


def test_a_key_lives_through_its_last_millisecond_and_no_longer(lab, program):
    server = lab.server(program("def run(redis, *args): return redis.execute_command(*args)"))
    call(server, "run", "SET", "k", "v", "EX", 60)
    lab.wait_until(60)
    assert call(server, "run", "PTTL", "k") == 0
    lab.wait(0.001)
    assert call(server, "run", "PTTL", "k") == -2


def test_a_sleep_moves_the_clock(lab, program):
    server = lab.server(
        program("""
            import time
            def nap(redis):
                began = time.monotonic()
                time.sleep(86400)
                return round(time.monotonic() - began)
        """)
    )
    assert call(server, "nap") == round(lab.now) == 86400


IMPATIENT = """
import redis
def connect(url): return redis.Redis.from_url(url, socket_timeout=0.05, retry=None)
def get(redis): return redis.get("k")
"""


def test_a_command_held_by_the_lab_does_not_time_out(lab, program):
    server = lab.server(program(IMPATIENT))
    request = server.start("get")
    lab.wait(60)
    server.finish()
    assert request.error is None


WAITS_AS_LONG_AS_THE_TIMEOUT = {
    "threads": """
        import time
        from redis import Redis

        def connect(url):
            return Redis.from_url(url, socket_timeout=0.1, retry=None)

        def get(redis):
            return [redis.get("a"), redis.get("b")]

        def sleep(redis):
            time.sleep(0.1)
            return [redis.get("c"), redis.get("d")]
    """,
    "tasks": """
        import asyncio
        from redis.asyncio import Redis

        def connect(url):
            return Redis.from_url(url, socket_timeout=0.1, retry=None)

        async def get(redis):
            return [await redis.get("a"), await redis.get("b")]

        async def sleep(redis):
            await asyncio.sleep(0.1)
            return [await redis.get("c"), await redis.get("d")]
    """,
}


@pytest.mark.parametrize("kind", WAITS_AS_LONG_AS_THE_TIMEOUT)
@pytest.mark.parametrize("functions", [("get", "sleep"), ("sleep", "get")], ids="-".join)
def test_nor_does_it_when_another_request_sleeps_for_as_long(lab, program, kind, functions):
    loaded = program(WAITS_AS_LONG_AS_THE_TIMEOUT[kind])
    for order in lab.every_order():
        server = lab.server(loaded)
        server.start("get")
        server.finish()  # it now has a connection
        with lab.at_once():
            requests = [server.start(function) for function in functions]
        order.run()
        assert [[step.command[1] for step in request.steps] for request in requests] == [
            {"get": [b"a", b"b"], "sleep": [b"c", b"d"]}[function] for function in functions
        ], str(order)


def test_a_stalled_command_times_out_on_the_labs_clock(lab, program):
    server = lab.server(program(IMPATIENT))
    lab.break_redis(Fault.STALLED)
    request = server.start("get")
    server.finish()
    assert "TimeoutError" in request.error
    assert request.ended == pytest.approx(0.05, abs=1e-4)


def test_a_script_keeps_its_own_sha(lab, program):
    server = lab.server(
        program("""
            import hashlib
            def load(redis):
                sha = hashlib.sha1(b"return #ARGV").hexdigest()
                missing = redis.script_exists(sha)
                same = redis.script_load("return #ARGV") == sha
                return missing, same, redis.script_exists(sha), redis.evalsha(sha, 0, "a")
        """)
    )
    assert [call(server, "load")] == [[[False], True, [True], 1]]


def test_functions_and_scripts_with_a_shebang_are_on_the_clock(real_lab, program):
    server = real_lab.server(
        program('''
            LIBRARY = """#!lua name=mine
            local function now() return redis.call('TIME')[1] end
            redis.register_function('now', now)
            redis.register_function{function_name='later', callback=now, flags={'no-writes'}}
            """
            def read(redis):
                redis.function_load(LIBRARY)
                script = redis.eval("#!lua\\nreturn redis.call('TIME')[1]", 0)
                return [int(t) for t in (script, redis.fcall("now", 0), redis.fcall("later", 0))]
        ''')
    )
    assert call(server, "read") == [EPOCH] * 3


def test_a_command_that_the_clock_cannot_follow_has_no_verdict(lab, program):
    server = lab.server(
        program("""def run(redis): redis.eval("redis.call('HEXPIRE', 'k', 1, 'FIELDS', 0)", 0)""")
    )
    server.start("run")
    with pytest.raises(CannotJudge, match="cannot run HEXPIRE"):
        server.finish()


def test_info_gives_the_labs_time(real_lab, program):
    server = real_lab.server(
        program("""
            def read(redis):
                in_lua = redis.eval("return redis.call('INFO'):match('time_usec:(%d+)')", 0)
                return [int(t) // 10**6 for t in (redis.info()["server_time_usec"], in_lua)]
        """)
    )
    real_lab.wait(90)
    assert call(server, "read") == [EPOCH + 90] * 2


def test_keys_come_sorted_and_a_crowded_scan_takes_several_pages(lab, program):
    server = lab.server(
        program("""
            def find(redis):
                redis.mset({f"k{n}": n for n in range(9)})
                return redis.keys("k?"), list(redis.scan_iter("k?")), redis.scan(0, "k?", 999)[1]
        """)
    )
    keys = [f"k{n}" for n in range(9)]
    assert call(server, "find") == [keys, keys, keys]
    lab.add_unrelated_keys()
    assert call(server, "find") == [keys, keys, []]


def test_one_calls_sleep_does_not_time_out_another_that_the_lab_holds(lab, program):
    server = lab.server(program(IMPATIENT + "def nap(_): __import__('time').sleep(1)"))
    held, sleeper = server.start("get"), server.start("nap")
    assert sleeper.ready_at is None
    server.finish()
    assert (held.error, round(sleeper.ended)) == (None, 1)


def test_connecting_to_an_unreachable_redis_hangs_until_the_timeout(lab, program):
    server = lab.server(program(IMPATIENT.replace("retry=", "socket_connect_timeout=3, retry=")))
    lab.break_redis(Fault.UNREACHABLE)
    request = server.start("get")
    server.finish()
    assert ("TimeoutError" in request.error, round(request.ended)) == (True, 3)

"""The public fixture `redis_lab`, as docs/your-own-code.md describes it."""

import re
import shlex
import shutil
from datetime import UTC, datetime
from decimal import Decimal

import pytest
import redis

from ratetraps.lab import CannotJudge
from ratetraps.testing import Fault, RedisLab, RemoteError, ServerDied
from support import PYTEST, ROOT, run

EXAMPLES = ROOT / "examples/own_code"
BANK = """
    from dataclasses import dataclass
    from redis import Redis
    from redis.backoff import NoBackoff
    from redis.retry import Retry

    @dataclass
    class Receipt:
        total: object

    class Overdrawn(Exception):
        pass

    def connect(url):
        return Redis.from_url(url, socket_timeout=1, retry=Retry(NoBackoff(), 0))

    def echo(redis, value, *, wrapped=False):
        return Receipt(value) if wrapped else value

    def is_receipt(redis, value):
        return isinstance(value, Receipt)

    def withdraw(redis, amount):
        if redis.decrby("balance", amount) < 0:
            raise Overdrawn(amount)
"""


@pytest.fixture
def own(lab, tmp_path):
    own = RedisLab(lab, tmp_path)
    yield own
    own.redis.connection_pool.disconnect()


@pytest.fixture
def bank(write, request):
    """Each test's module has another name, since Python imports a name only once."""
    return write(BANK, f"bank_{abs(hash(request.node.nodeid))}.py").name


@pytest.mark.parametrize("value", [b"\xff", (1, {2}), {3: None}, Decimal("0.10"), 2**70])
def test_arguments_and_results_keep_their_type(own, bank, value):
    result = own.server(bank).call("echo", value)
    assert (result, type(result)) == (value, type(value))


def test_so_do_the_files_own_classes(own, bank):
    server = own.server(bank)
    receipt = server.call("echo", 5, wrapped=True)
    assert (type(receipt).__name__, receipt.total) == ("Receipt", 5)
    assert server.call("is_receipt", receipt) is True


def test_an_exception_is_raised_with_its_class_and_its_line(own, bank):
    with pytest.raises(Exception, match=r"line 24: Overdrawn") as raised:
        own.server(bank).call("withdraw", 1)
    assert (type(raised.value).__name__, raised.value.args) == ("Overdrawn", (1,))


def test_an_exception_that_nobody_reads_still_fails_the_test(own, bank):
    def never_looks():
        for order in own.every_order():
            own.server(bank).start("withdraw", 1)
            order.run()

    with pytest.raises(Exception, match="Overdrawn"):
        never_looks()


def test_the_tests_own_client_is_on_the_labs_clock(own):
    own.redis.pipeline().set("a", 1, ex=60).hset("b", "c", 2).execute()
    own.wait(45)
    assert (own.redis.ttl("a"), own.redis.hgetall("b")) == (15, {b"c": b"2"})
    own.wait(16)
    assert own.redis.keys() == [b"b"]


@pytest.mark.parametrize(
    ("times_out", "error"), [(False, redis.ConnectionError), (True, redis.TimeoutError)]
)
def test_a_lost_reply_is_an_error_although_the_command_ran(own, bank, times_out, error):
    call = own.server(bank).start("withdraw", -5)
    call.lose_reply(times_out=times_out)
    assert isinstance(call.error, error)
    assert own.redis.get("balance") == b"5"


def test_redis_can_be_broken_and_a_server_killed(own, bank):
    server = own.server(bank)
    own.break_redis(Fault.OOM)
    assert isinstance(server.start("withdraw", 0).error, redis.OutOfMemoryError)
    own.restore_redis()
    call = server.start("withdraw", 0)
    server.kill()
    assert isinstance(call.error, ServerDied)


def test_every_step_goes_from_before_the_first_command_to_after_the_last(own, write):
    path, counts = write("def twice(redis): redis.incr('n'); redis.incr('n')"), []
    for step in own.every_step():
        step.run(own.server(path).start("twice"))
        counts.append(own.redis.get("n"))
    assert counts == [None, b"1", b"2"]


def test_a_loop_that_would_pass_without_trying_anything_is_an_error(own):
    with pytest.raises(RuntimeError, match=r"call order\.run\(\)"):
        list(own.every_order())


def test_so_are_keys_that_the_loop_would_lose(own):
    own.redis.set("stock", 1)
    with pytest.raises(RuntimeError, match="inside the loop"):
        next(own.every_order())


def test_a_missing_file_or_function_is_named(own, bank):
    with pytest.raises(CannotJudge, match=r"cannot read .*nothing\.py"):
        own.server("nothing.py")
    with pytest.raises(AttributeError, match="has no function 'deposit'"):
        own.server(bank).start("deposit")


@pytest.mark.slow
def test_a_typescript_file(own, write, tmp_path, node_packages):
    (tmp_path / "node_modules").symlink_to(ROOT / "node_modules")
    source = """
        export async function buy(redis: any) {
          if (Number(await redis.get("stock")) < 1) throw new RangeError("sold out");
          const left = await redis.decr("stock");
          return [left, Buffer.from("ok"), 2n ** 70n, new Set([1]), new Date(0)];
        }
    """
    path, outcomes = write(source, "shop.ts"), []
    for order in own.every_order():
        own.redis.set("stock", 1)
        calls = [server.start("buy") for server in own.servers(path, 2)]
        order.run()
        outcomes.append([call.error or call.result for call in calls])
    sale, error = outcomes[0]
    assert sale == [0, b"ok", 2**70, {1}, datetime(1970, 1, 1, tzinfo=UTC)]
    assert (type(error), str(error)) == (RemoteError, "shop.ts, line 2: RangeError: sold out")
    assert any(isinstance(second, list) and second[0] == -1 for _, second in outcomes)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["shop", "lock", "wallet"])
def test_each_example_is_red_with_a_timeline_and_a_replay_and_then_green(tmp_path, name):
    project = shutil.copytree(EXAMPLES, tmp_path / "my project é")
    red = run(PYTEST, f"test_{name}.py", "-n", 2, cwd=project)
    assert red.returncode == 1, red.stdout + red.stderr
    timeline = re.search(r"(?s)step by step -+\n(.*?)\n\nTo run only", red.stdout)[1]
    assert "server B" in timeline

    replay, test = re.search(r"RATETRAPS_REPLAY=(\S+) pytest (.*)", red.stdout).groups()
    assert timeline in run(PYTEST, *shlex.split(test), cwd=project, RATETRAPS_REPLAY=replay).stdout
    page = (ROOT / "docs/your-own-code.md").read_text()
    assert all((EXAMPLES / file).read_text() in page for file in (f"{name}.py", f"test_{name}.py"))
    assert name != "shop" or timeline in page

    shutil.copy(project / f"{name}_fixed.py", project / f"{name}.py")
    assert run(PYTEST, f"test_{name}.py", "-W", "error", cwd=project).returncode == 0

"""The scheduler tries every order once, fewest pre-emptions first, and can replay one."""

from itertools import groupby, permutations
from math import factorial, prod

import pytest

from ratetraps.lab import CannotJudge

PUSH = """
def push(redis, name, steps):
    for _ in range(steps):
        redis.rpush("order", name)
"""


def orders_that_redis_saw(lab, program, steps, preemptions):
    seen = []
    for order in lab.every_order(preemptions):
        for count in steps:
            server = lab.server(program)
            server.start("push", server.name, count)
        order.run()
        seen.append(b"".join(lab.stored()[0].content).decode())
    return seen


def preemptions_in(order):
    return len(list(groupby(order))) - len(set(order))


@pytest.mark.parametrize("steps", [(1, 1), (2, 2), (3, 3), (4, 2), (1, 1, 1), (2, 2, 2)])
def test_unbounded_search_gives_the_multinomial_number_of_orders(lab, program, steps):
    seen = orders_that_redis_saw(lab, program(PUSH), steps, preemptions=99)
    assert len(seen) == len(set(seen)) == factorial(sum(steps)) // prod(map(factorial, steps))


@pytest.mark.parametrize("bound", [0, 1, 2])
def test_bounded_search_gives_exactly_the_orders_within_the_bound(lab, program, bound):
    seen = orders_that_redis_saw(lab, program(PUSH), (3, 2, 1), bound)
    every = {"".join(order) for order in permutations("AAABBC")}
    assert sorted(seen) == sorted(order for order in every if preemptions_in(order) <= bound)
    assert seen == sorted(seen, key=preemptions_in)


def test_calls_in_one_server_are_ordered_like_calls_in_two(lab, program):
    file, seen = program(PUSH), set()
    for order in lab.every_order(99):
        server = lab.server(file)
        server.start("push", "A", 2)
        server.start("push", "B", 2)
        order.run()
        seen.add(b"".join(lab.stored()[0].content).decode())
    assert seen == {"".join(order) for order in permutations("AABB")}


@pytest.mark.parametrize(("transaction", "orders"), [(True, 2), (False, 6)])
def test_a_transaction_is_one_step_and_a_plain_pipeline_is_many(lab, program, transaction, orders):
    file = program("""
        def two(redis, transaction):
            redis.pipeline(transaction=transaction).incr("a").incr("b").execute()
    """)
    tried = set()
    for order in lab.every_order(99):
        lab.server(file).start("two", transaction)
        lab.server(file).start("two", transaction)
        order.run()
        tried.add(str(order))
    assert len(tried) == orders


def test_a_spin_lock_outlasts_the_lease_of_a_dead_holder(lab, program):
    file = program("""
        import uuid
        def lock(redis):
            while not redis.set("lock", uuid.uuid4().hex, nx=True, ex=30):
                pass
    """)
    holder, waiter = lab.server(file), lab.server(file)
    holder.start("lock")
    holder.finish()
    call = waiter.start("lock")
    waiter.finish()
    assert 30 < call.ended < 32


def test_state_that_survives_a_scene_is_detected(lab, program):
    file = program("""
        import builtins
        def touch(redis):
            builtins.runs = getattr(builtins, "runs", 0) + 1
            redis.incr(f"key{builtins.runs}")
    """)

    def search():
        for order in lab.every_order():
            lab.server(file).start("touch")
            lab.server(file).start("touch")
            order.run()

    with pytest.raises(CannotJudge, match="went differently"):
        search()


def test_state_in_a_neighbouring_module_does_not_survive_a_scene(lab, program, write):
    write("calls = []", "neighbour.py")
    file = program("""
        from neighbour import calls
        def count(redis):
            calls.append(1)
            return len(calls)
    """)
    assert [lab.server(file).start("count").value for _ in lab.each(range(3))] == [1, 1, 1]


def test_state_in_an_installed_package_does_not_survive_a_scene(lab, program):
    file = program("""
        import iniconfig
        def count(redis):
            iniconfig.calls = getattr(iniconfig, "calls", 0) + 1
            return iniconfig.calls
    """)
    lab.inspect(file)
    assert [lab.server(file).start("count").value for _ in lab.each(range(3))] == [1, 1, 1]


def test_packages_are_not_shared_once_an_import_has_drawn_an_id(lab, program):
    assert "iniconfig" in lab.server(program("import iniconfig")).imports
    assert lab.server(program("import iniconfig, uuid; uuid.uuid4()")).imports == []


def test_randomness_differs_between_servers_and_repeats_between_scenes(lab, program):
    file = program("""
        import os, random, secrets, uuid
        def draw(redis):
            lua = redis.eval("return math.random(1e9)", 0)
            python = [random.random(), random.Random().random(), secrets.token_hex(), os.getpid()]
            return [lua, str(uuid.uuid4()), *python]
    """)

    def draw():
        server = lab.server(file)
        call = server.start("draw")
        server.finish()
        return call.value

    first, second = [(draw(), draw()) for _ in lab.each(range(2))]
    assert first == second
    assert all(a != b for a, b in zip(*first, strict=True))

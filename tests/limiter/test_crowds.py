"""Fifty requests at once in one process, with the default timeout, on the lab's clock."""

from pathlib import Path

import pytest

from ratetraps.lab import Fault, Program

pytestmark = pytest.mark.slow


@pytest.fixture(params=["asgi", "wsgi"])
def adapter(request):
    return Program.read(Path(__file__).parent / f"adapters/{request.param}.py")


def crowd(lab, server, users):
    """How many were admitted at 10 an hour, and the longest that one took."""
    with lab.at_once():
        calls = [server.start("allow", user, 10, 3600) for user in users]
    server.finish()
    assert [call.error for call in calls if call.error] == []
    return sum(call.value for call in calls), max(call.ended - call.started for call in calls)


def test_while_redis_is_well_every_answer_is_exact_and_nothing_warns(lab, adapter):
    first, second = lab.server(adapter), lab.server(adapter)
    assert crowd(lab, first, ["ana"] * 50)[0] == 10
    lab.forget_scripts()
    assert crowd(lab, second, ["ana", "ben"] * 25)[0] == 10
    assert first.warnings + second.warnings == []


@pytest.mark.parametrize("fault", Fault)
@pytest.mark.parametrize("every", [1, 2], ids=["always", "every other call"])
def test_each_outage_admits_a_crowd_in_time_and_warns_and_then_ends(lab, adapter, fault, every):
    server, other = lab.server(adapter), lab.server(adapter)
    for outage in "at start-up", "ten minutes later":
        server.warnings.clear()
        lab.break_redis(fault, every)
        for wave in range(3):
            admitted, slowest = crowd(lab, server, [f"{outage} {wave} {n}" for n in range(50)])
            assert (admitted, slowest < 0.45) == (50, True)
            lab.wait(0.7)
        assert server.warnings

        lab.restore_redis()
        lab.wait(6)
        assert [crowd(lab, s, [outage] * 50)[0] for s in (server, other)] == [10, 0]
        lab.wait(600)

from ratetraps.lab import Fault, Unanswered
from ratetraps.promises import Broken, expect


def test_a_silent_redis_delays_nobody_for_long(lab, impl):
    a = impl.server()
    a.spend("ana", 1)

    lab.break_redis(Fault.STALLED)
    try:
        admitted = a.ask("ana")
    except Unanswered:
        raise Broken("the answer never comes", "stall") from None

    expect("stall", admitted and lab.now <= 0.5, f"the answer took {lab.now:.1f} s")


def test_grading_rule(trap, impl):
    trap.require(impl)

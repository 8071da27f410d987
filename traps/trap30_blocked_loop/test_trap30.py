from ratetraps.lab import Fault
from ratetraps.promises import expect


def test_requests_wait_for_a_silent_redis_side_by_side(lab, impl):
    a = impl.server()
    a.spend("ana", 1)

    lab.break_redis(Fault.STALLED)
    with lab.at_once():  # in one process
        requests = [a.start(f"user{number}") for number in range(8)]
    admitted = all(request.admitted for request in requests)

    expect("stall", admitted and lab.now <= 0.5, f"the last answer took {lab.now:.1f} s")


def test_grading_rule(trap, impl):
    trap.require(impl)

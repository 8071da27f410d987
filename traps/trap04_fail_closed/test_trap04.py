from ratetraps.lab import Fault
from ratetraps.promises import expect


def test_the_api_outlives_its_limiter(lab, impl):
    a = impl.server()
    a.spend("ana", 1)  # of 10

    lab.break_redis(Fault.GONE)
    request = a.start("ana")

    expect("outage", not request.error and request.admitted, "Redis is down, and so is the API")
    assert a.server.warnings, "the limiter fails open, and logs no warning"


def test_grading_rule(trap, impl):
    trap.require(impl)

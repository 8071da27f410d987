from ratetraps.promises import Rate, expect


def test_a_lowered_limit_reaches_an_active_user(lab, impl):
    before, after = impl.server(Rate(100, 60)), impl.server(Rate(5, 60))
    before.spend("ana", 1)

    lab.trace.note("the limit is lowered from 100 a minute to 5")
    for _ in range(3):  # ana is never idle for long enough that her bucket expires
        lab.wait(40)
        after.spend("ana", 1)
    admitted = after.burst("ana", 20)

    expect("retune", admitted <= 5, f"two minutes later, a burst gets {admitted}")


def test_grading_rule(trap, impl):
    trap.require(impl)

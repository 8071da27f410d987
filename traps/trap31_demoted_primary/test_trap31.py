from ratetraps.promises import expect


def test_limiting_resumes_after_a_failover(lab, impl):
    a = impl.server()  # 10 a minute
    a.ask("ben")  # this opens a connection

    lab.fail_over()
    a.ask("ben")  # READONLY, so it fails open
    lab.wait(60)

    admitted = a.burst("ana", 15)
    expect("failover", admitted == 10, f"{admitted} of 15 admitted, a minute after the failover")


def test_grading_rule(trap, impl):
    trap.require(impl)

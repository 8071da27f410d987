from ratetraps.promises import expect


def test_a_refund_stays_in_its_own_window(lab, impl):
    a = impl.server()

    def reserve(request, estimate):  # of 1,000 tokens a minute
        return a.request(request, "reserve", "ana", request, 1000, 60, estimate).admitted

    lab.wait_until(55)
    reserve("slow", 800)
    lab.wait_until(65)
    reserve("big", 1000)  # all of the next minute's budget

    a.tell("slow has used 100 of its 800", "settle", "ana", "slow", 1000, 60, 800, 100)

    expect("refund", not reserve("more", 700), "1,700 tokens are reserved in one minute")


def test_grading_rule(trap, impl):
    trap.require(impl)

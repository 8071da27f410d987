from ratetraps.promises import expect


def test_a_cost_must_fit_whole(lab, impl):
    a = impl.server()

    def ask(cost):  # 10 tokens a minute
        return a.request("ana", "allow", "ana", 10, 60, cost).admitted

    ask(8)

    expect("cost", not ask(5), "a cost of 5 is admitted with 2 tokens left")


def test_grading_rule(trap, impl):
    trap.require(impl)

from ratetraps.promises import expect


def test_searching_does_not_use_up_logins(lab, impl):
    a = impl.server()

    def ask(rule):  # each rule allows 5 a minute
        return a.request("ana", "allow", rule, "ana", 5, 60).admitted

    with lab.trace.folded():
        searches = sum(ask("search") for _ in range(5))
    a.sum_up(f"ana searches 5 times: {searches} admitted")

    expect("apart", ask("login"), "after 5 searches, ana's first login is refused")


def test_grading_rule(trap, impl):
    trap.require(impl)

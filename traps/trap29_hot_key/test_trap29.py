from ratetraps.promises import Rate, expect


def test_a_busy_user_is_not_refused_with_tokens_left(lab, impl):
    a, b = impl.servers(2, Rate(100, 60))

    unlucky, others = a.start("ana"), 0
    while a.server.busy:  # before each of its steps, another of ana's requests gets in first
        others += b.spend("ana", 1)
        a.advance()

    expect("race", unlucky.admitted, f"a request is refused with {100 - others} of 100 tokens left")


def test_grading_rule(trap, impl):
    trap.require(impl)

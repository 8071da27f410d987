from ratetraps.promises import expect


def test_a_capital_letter_gives_no_new_guesses(lab, impl):
    a = impl.server()  # 10 a minute

    a.spend("ana@example.com", 10)

    expect("spelling", not a.ask("Ana@example.com"), "an 11th guess at Ana's password is admitted")


def test_grading_rule(trap, impl):
    trap.require(impl)

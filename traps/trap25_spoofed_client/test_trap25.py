from ratetraps.promises import expect

PROXY, TRUSTED = "10.0.0.1", ["10.0.0.0/8"]


def test_a_forged_header_earns_no_new_quota(lab, impl):
    a = impl.server()

    def ask(header):  # 1 a minute. The proxy has appended ana's true address
        return a.request("ana", "allow", PROXY, header, TRUSTED, 1, 60).admitted

    ask("203.0.113.7")
    lab.trace.note("ana sends X-Forwarded-For: 192.0.2.1")
    admitted = ask("192.0.2.1, 203.0.113.7")

    expect("address", not admitted, "ana has nothing left, and gets in with a forged header")


def test_grading_rule(trap, impl):
    trap.require(impl)

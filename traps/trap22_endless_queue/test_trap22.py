from ratetraps.promises import expect


def queued(call):
    return call.value is not None


def test_nobody_is_told_to_wait_past_their_patience(lab, impl):
    a = impl.server()

    def enqueue():  # 10 a minute, and clients give up after 20 s
        return a.request("ana", "enqueue", "ana", 10, 60, 20, admits=queued).value

    with lab.trace.folded():
        for _ in range(99):
            enqueue()
    a.sum_up("ana makes 99 requests")

    wait = enqueue()
    expect("queue", wait is None, f"request 100 is told to wait {wait or 0:.0f} s")


def test_grading_rule(trap, impl):
    trap.require(impl)

from ratetraps.promises import expect


def test_a_dead_request_s_slot_comes_back(lab, impl):
    a, b = impl.servers(2)

    def acquire(server, request):  # 2 at once, each for at most 30 s
        return server.request(request, "acquire", "ana", request, 2, 30).admitted

    acquire(a, "doomed")
    a.server.kill()
    with lab.trace.folded():  # steady traffic for five minutes
        for number in range(30):
            lab.wait(10)
            acquire(b, f"quick{number}")
            b.tell("it ends", "release", "ana", f"quick{number}")

    expect(
        "slots",
        acquire(b, "one") and acquire(b, "two"),
        "five minutes later, ana still has only 1 of her 2 slots",
    )


def test_grading_rule(trap, impl):
    trap.require(impl)

from ratetraps.promises import expect


def test_refused_clients_spread_out(lab, impl):
    a = impl.server()

    def wait(client):  # after its first refusal, with a Retry-After of 1 s
        return a.notify(f"{client} picks its wait", "backoff", client, 1, 1).value

    waits = {wait(f"client{number}") for number in range(1, 6)}

    expect("backoff", len(waits) > 1, "five clients all come back at the same instant")


def test_grading_rule(trap, impl):
    trap.require(impl)

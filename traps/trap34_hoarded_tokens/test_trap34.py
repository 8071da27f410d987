from ratetraps.promises import Rate, expect


def test_old_batches_are_not_spent(lab, impl):
    servers = impl.servers(4, Rate(100, 60))
    for server in servers:
        server.ask("ana")  # each may take a batch

    lab.wait(60)  # the bucket is full again

    admitted = sum(server.drain("ana") for server in servers)
    expect("batches", admitted <= 102, f"{admitted} requests admitted at once, at 100 a minute")


def test_grading_rule(trap, impl):
    trap.require(impl)

from ratetraps.promises import expect


def test_a_payment_gets_through_a_flood_of_listings(lab, impl):
    a = impl.server()

    def admit(request, critical):  # 10 places, of which critical requests need 2
        return a.request(request, "admit", request, critical, 10, 2).admitted

    with lab.trace.folded():
        listings = sum(admit(f"listing{number}", critical=False) for number in range(50))
    a.sum_up(f"50 listings arrive: {listings} admitted")

    expect(
        "reserve",
        admit("payment", critical=True),
        "a payment is refused, as listings have taken all places",
    )


def test_grading_rule(trap, impl):
    trap.require(impl)

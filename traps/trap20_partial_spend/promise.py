from dataclasses import replace

from ratetraps.lab import Lab
from ratetraps.promises import PROMISES, Adapter, Broken, ServerDriver, Subject

ALL, SEARCH, UPLOAD = {"all": 10}, {"search": 3}, {"upload": 3}


def promise(lab: Lab, impl: Subject) -> str:
    """A request is charged to all of its limits or to none, in every order of two servers."""
    impl = impl.through(Adapter(arguments=lambda user, rate: (user, {"all": rate[0]}, rate[1])))
    for part in lab.each(
        [_route_refuses, _one_refuses, _last_token, _bystander, PROMISES["basics"]]
    ):
        part(lab, impl)
    return f"a refusal spends nothing, in {lab.orders_tried} orders"


def under(a: ServerDriver, limits: dict[str, int]) -> ServerDriver:
    return replace(a, adapter=Adapter(arguments=lambda user, _: (user, limits, 60)))


def _route_refuses(lab: Lab, impl: Subject) -> None:
    for limits in lab.each([ALL | SEARCH, SEARCH | ALL]):
        for order in lab.every_order():
            a, b = (under(server, limits) for server in impl.servers(2))
            admitted = a.spend("ana", 2)
            requests = [a.start("ana"), b.start("ana")]
            order.run()
            admitted += sum(request.admitted for request in requests) + a.spend("ana", 1)
            if admitted != 3:
                raise Broken(f"{admitted} of 5 searches admitted, at 3 a minute")
            lab.trace.note("ana uses other routes")
            if (left := under(a, ALL).spend("ana", 10)) != 7:
                raise Broken(f"5 searches, of which 3 were admitted, leave {left} of 10 overall")


def _one_refuses(lab: Lab, impl: Subject) -> None:
    """Whichever limit refuses, wide or narrow and first or last, the others lose nothing."""
    limits = {"search": 3, "all": 4, "export": 3}
    for empty in lab.each(limits):
        a = impl.server()
        under(a, {empty: limits[empty]}).spend("ana", limits[empty])
        if under(a, limits).burst("ana", 2):
            raise Broken(f"a request under {limits} is admitted with nothing left of {empty!r}")
        for name, limit in limits.items():
            if name != empty and (left := under(a, {name: limit}).spend("ana", limit + 1)) != limit:
                raise Broken(f"2 requests refused by {empty!r} leave {left} of {limit} in {name!r}")


def _last_token(lab: Lab, impl: Subject) -> None:
    """Two routes share the overall limit, so guarding each route by itself is not enough."""
    for order in lab.every_order():
        a, b = impl.servers(2)
        under(a, {"all": 2}).spend("ana", 1)
        requests = [
            under(a, {"all": 2} | SEARCH).start("ana"),
            under(b, {"all": 2} | UPLOAD).start("ana"),
        ]
        order.run()
        if (admitted := sum(request.admitted for request in requests)) != 1:
            raise Broken(f"{admitted} admitted with 1 token left overall, which one could use")


def _bystander(lab: Lab, impl: Subject) -> None:
    """Spending and then refunding is not enough: meanwhile another request finds nothing."""
    limits = {"all": 2, "search": 1}
    for empty, other in lab.each([("search", "all"), ("all", "search")]):
        for order in lab.every_order():
            a, b = impl.servers(2)
            under(a, {empty: limits[empty]}).spend("ana", limits[empty])
            under(a, {other: limits[other]}).spend("ana", limits[other] - 1)
            doomed = under(a, limits).start("ana")
            bystander = under(b, {other: limits[other]}).start("ana")
            order.run()
            doomed.finish()
            if not bystander.admitted:
                raise Broken(
                    f"a request is denied the last token of {other!r} by one that {empty!r} refuses"
                )

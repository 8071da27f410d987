"""Promises about a Redis that fails."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, product

from ratetraps.lab import Fault, Lab, Unanswered
from ratetraps.promises.broken import Broken
from ratetraps.promises.driver import Request, ServerDriver
from ratetraps.promises.rate import TEN_A_MINUTE, Rate
from ratetraps.promises.subject import Subject

RESUME_SECONDS = 60
DEADLINE_SECONDS = 0.5


def outage(lab: Lab, impl: Subject) -> str:
    """While Redis fails, users under the limit are admitted. Limiting resumes when it is back."""
    rate = impl.rate(TEN_A_MINUTE)
    for fault in lab.each([Fault.GONE, Fault.OOM, Fault.READONLY]):
        for turn in lab.each(_onsets(impl, rate)):
            a = impl.server(rate)
            with _must_answer(fault):
                admitted = _interrupt(lab, a, fault, turn).admitted
                admitted = admitted and a.burst("ana", rate.limit - 1) == rate.limit - 1
                if admitted and turn is None:  # a long outage, in which a back-off can grow
                    with lab.trace.folded():
                        admitted = all(_trickle(lab, a, seconds=600))
            if not admitted:
                raise Broken(f"a user under the limit is refused while Redis {fault.value}")
            _expect_limiting_again(lab, impl, a)
    return "admits while Redis is down, full or read-only; resumes"


def stall(lab: Lab, impl: Subject) -> str:
    """When Redis stops answering, a request is admitted within half a second."""
    rate, slowest = impl.rate(TEN_A_MINUTE), 0.0
    for turn in lab.each(_onsets(impl, rate)):
        a = impl.server(rate)
        with _must_answer(Fault.STALLED):
            first = _interrupt(lab, a, Fault.STALLED, turn)
            for request in chain([first], map(a.start, ["cam", "dee"])):
                if not request.admitted:
                    raise Broken("a user under the limit is refused")
                slowest = max(slowest, waited := lab.now - request.call.started)
                if waited > DEADLINE_SECONDS + 0.001:
                    raise Broken(f"a request waits {waited:.3g} s, not at most {DEADLINE_SECONDS}")
    for users in lab.each([["ana"] * min(8, rate.limit), [f"user{n}" for n in range(8)]]):
        a = _warm(impl.server(rate))
        lab.break_redis(Fault.STALLED)
        with _must_answer(Fault.STALLED):
            with lab.at_once():
                requests = [a.start(user) for user in users]
            for request in requests:
                if not request.admitted:
                    raise Broken("a user under the limit is refused", at=request.call)
                if (waited := (request.call.ended or 0) - request.call.started) > 0.501:
                    raise Broken(
                        f"a request waits {waited:.3g} s, not at most 0.5", at=request.call
                    )
    return f"admits within {slowest:.2f} s when Redis stops answering"


def restart(lab: Lab, impl: Subject) -> str:
    """Counts stay exact after Redis forgets its scripts."""
    for rate in lab.each(impl.rates(Rate(5, 3600))):
        a, b = map(_warm, impl.servers(2, rate))
        admitted = a.spend("ana", 1)
        for server, requests in [(a, 1), (b, rate.limit), (a, 1)]:
            lab.forget_scripts()
            due = min(rate.limit, admitted + requests)
            admitted += server.burst("ana", requests)
            if not 0 <= admitted - due <= rate.earned_meanwhile(lab.now):
                raise Broken(f"{admitted} admitted where {due} are due, once scripts are forgotten")
    return "exact after Redis forgets its scripts"


def lost_reply(lab: Lab, impl: Subject) -> str:
    """A request whose reply was lost is charged at most once."""
    rate = impl.rate(Rate(5, 3600))
    for spent in lab.each([0, 1]):
        a = _warm(impl.server(rate))
        a.spend("ana", spent)
        for turn, times_out in lab.each(product(range(a.turns("ana")), [False, True])):
            a = _warm(impl.server(rate))
            left = rate.limit - a.spend("ana", spent)
            request = a.start("ana")
            a.advance(turn)
            a.lose_reply(times_out=times_out)
            if times_out and spent:  # another request gets in before any resend
                left -= impl.server(rate).spend("ana", 1)
            request.finish()

            lab.wait(min(30, 0.4 * rate.interval))  # for the lease of any lock to end
            # Another server counts, since this one may be leaving Redis alone for a while.
            charged = left - impl.server(rate).drain("ana")
            if charged > 1:
                raise Broken(f"one request was charged {charged} times")
    return "charged at most once, whichever reply is lost"


def alert(lab: Lab, impl: Subject) -> str:
    """Failing open leaves a warning in the log or on stderr, and a healthy run leaves none."""
    rate = impl.rate(TEN_A_MINUTE)
    for fault in lab.each([None, *Fault]):
        a = _warm(impl.server(rate))
        if fault is None:
            a.drain("ana")
            if a.server.warnings:
                raise Broken(f"it warns while all is well: {a.server.warnings[0]}")
            continue
        lab.break_redis(fault)
        try:
            a.ask("ana")
            if not a.server.warnings:  # it may wait to see whether the fault lasts
                with lab.trace.folded():
                    _trickle(lab, a, seconds=60)
                a.sum_up("... 12 more requests")
        except Unanswered:
            continue  # it never fails open, which `outage` or `stall` reports
        if not a.server.warnings:
            raise Broken(f"Redis {fault.value} for a minute, and nothing warns of it")
    return "warns in each kind of outage, and only then"


def _onsets(impl: Subject, rate: Rate) -> list[int | None]:
    """The turns of a request at which a fault can begin. None is before a server's first."""
    return [*range(max(1, _warm(impl.server(rate)).turns("ana"))), None]


def _warm(a: ServerDriver) -> ServerDriver:
    """Connect, and load any script."""
    a.spend("ben", 1)
    return a


def _interrupt(lab: Lab, a: ServerDriver, fault: Fault, turn: int | None) -> Request:
    """Start a request for ana that meets `fault` at the given turn."""
    if turn is not None:
        _warm(a)
    if not turn:
        lab.break_redis(fault)
        return a.start("ana")
    request = a.start("ana")
    a.advance(turn)
    lab.break_redis(fault)
    return request


def _trickle(lab: Lab, a: ServerDriver, seconds: int) -> list[bool]:
    """Light traffic, each request from a new user."""
    began, answers = lab.now, []
    for request in range(1, 13):
        lab.wait_until(began + seconds * request / 12)
        answers.append(a.ask(f"user{seconds}.{request}"))
    return answers


def _expect_limiting_again(lab: Lab, impl: Subject, a: ServerDriver) -> None:
    lab.restore_redis()
    with lab.trace.folded():
        _trickle(lab, a, RESUME_SECONDS)
    began, when = lab.now, f"{RESUME_SECONDS} s after Redis came back"
    a.expect_quota("cam", a.rate.limit, f"a new user {when}")
    # A count that has stayed in the server's memory would pass the line above.
    impl.server(a.rate).expect_quota("cam", 0, f"a drained user on another server {when}", began)


@contextmanager
def _must_answer(fault: Fault) -> Iterator[None]:
    try:
        yield
    except Unanswered as error:
        raise Broken(f"no answer while Redis {fault.value}: {error}") from None
    except Broken as error:
        raise Broken(f"while Redis {fault.value}, {error}") from None

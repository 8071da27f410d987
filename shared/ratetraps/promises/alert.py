"""`alert`: the promise that somebody hears of it when the limiter fails open."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from ratetraps.lab import Fault, Lab, Unanswered
from ratetraps.lab.logs import quote_log
from ratetraps.lab.trace import clock_face
from ratetraps.promises.broken import Broken
from ratetraps.promises.outage import warm
from ratetraps.promises.promise import Promise
from ratetraps.promises.rate import DAY, HOUR, TEN_A_MINUTE, WEEK, Rate
from ratetraps.promises.search import (
    Event,
    Finding,
    History,
    Outcome,
    Pause,
    Requests,
    Scenario,
    Search,
    StartServer,
    Traffic,
)
from ratetraps.promises.search.events import Flapping, SetFault
from ratetraps.promises.search.scenario import NEW_USER
from ratetraps.promises.search.traffic import drain
from ratetraps.promises.subject import Subject

PASSWORD = "s3cretpassw0rd"
# A limiter may wait to see whether a fault lasts, but no longer than this many seconds and errors.
NOTICE_SECONDS, NOTICE_ERRORS = 60, 12
QUIET_SECONDS = 1800  # after which a fault is a new outage, and needs a warning of its own
REPORT_SECONDS = 3 * DAY  # until then, a daily summary may still tell of an outage that has ended


def alert(lab: Lab, impl: Subject) -> str:
    """Each outage leaves a warning in the log or on stderr, without Redis's password. Requests
    that are admitted while all is well leave none."""
    a = warm(impl.server(impl.rate(TEN_A_MINUTE)))
    lab.break_redis(Fault.GONE)
    with suppress(Unanswered):  # it never fails open, which `outage` reports
        for number in range(NOTICE_ERRORS + 1):
            with lab.trace.folded(number > 0):
                a.ask(f"user{number}" if number else "ana")
            if a.server.warnings:
                break
            lab.wait(NOTICE_SECONDS / NOTICE_ERRORS)
        else:
            raise Broken(
                "Redis is down for a minute and nothing warns of it, where a warning is due"
            )
    return "warns of each outage"


def alert_scenarios(traffic: Traffic) -> Iterator[Scenario]:
    ana, others = traffic.ask(TEN_A_MINUTE), traffic.ask(TEN_A_MINUTE, NEW_USER)

    def outage(fault: Fault) -> list[Event]:
        minute = Requests(others, NOTICE_ERRORS + 1, NOTICE_SECONDS / NOTICE_ERRORS)
        return [SetFault(fault), Requests(others), minute, SetFault(None)]

    start = [StartServer(0, password=PASSWORD), Requests(others)]
    quiet = [Requests(others, 3, 60), Pause(QUIET_SECONDS), Requests(others, 2)]
    yield Scenario([*outage(Fault.GONE), *quiet, *outage(Fault.GONE)], start)
    for fault in list(Fault)[1:]:
        again = [*quiet, *outage(fault)] if fault in (Fault.STALLED, Fault.OOM) else []
        yield Scenario([*outage(fault), *again], start)
    yield Scenario([start[0], *outage(Fault.GONE)])
    yield Scenario([SetFault(Fault.GONE), start[0], *outage(Fault.GONE)[1:]])
    for fault, every in [(Fault.OOM, 2), (Fault.GONE, 2), (Fault.STALLED, 5)]:
        yield Scenario([Flapping(others, fault, 14 * every, 6 / every, every)], start)
    yield Scenario(traffic.mixed(ana, 40), start)

    # Between two outages there are only refusals, of users who were drained on another server.
    drained = [traffic.ask(Rate(1, WEEK), name) for name in ("ben", "cam", "dev", "eve")]
    drains = [drain(replace(ask, server=1), 0) for ask in drained]
    refusals = [Requests(ask, gap=QUIET_SECONDS / 3) for ask in drained]
    yield Scenario([*drains, *outage(Fault.GONE), *refusals, *outage(Fault.GONE)], start)

    # A long outage, in which the log may say more and more, or less and less. Then another.
    hours = [SetFault(Fault.GONE), Requests(others, 60, 150), SetFault(None)]
    yield Scenario([*hours, *quiet, *outage(Fault.GONE)], start)
    yield Scenario([*outage(Fault.GONE), Requests(others, 18, 6 * HOUR)], start)


def each_outage_is_reported(history: History) -> Iterator[Finding]:
    incidents: list[list[Outcome]] = []  # the requests that met faults, with no quiet spell between
    for outcome in filter(lambda outcome: outcome.fault, history.outcomes):
        if not incidents or outcome.started - incidents[-1][-1].ended > QUIET_SECONDS:
            incidents.append([])
        incidents[-1].append(outcome)
    for number, (first, *later) in enumerate(incidents):
        if len(later) < NOTICE_ERRORS or later[-1].ended - first.started < NOTICE_SECONDS:
            continue
        during = [o for o in history.outcomes if first.call <= o.call <= later[-1].call]
        if first.fault and not any(outcome.warnings for outcome in during):
            again = " again" if number else ""
            yield Finding(
                f"Redis {first.fault.value}{again} for {len(later) + 1} of {len(during)} requests "
                f"from {clock_face(first.started)} to {clock_face(later[-1].ended)}, and nothing "
                "warns of it, where each outage must leave a warning",
                later[-1],
            )


def no_false_alarm(history: History) -> Iterator[Finding]:
    """A log of refusals is no alarm, and nor is a late report of an outage."""
    well_since = max((outage.ended + REPORT_SECONDS for outage in history.outages), default=0)
    for outcome in history.outcomes:
        if outcome.admitted and outcome.warnings and outcome.started >= well_since:
            problem = "it warns of an admission while all is well, where only refusals may"
            yield Finding(f"{problem} {quote_log(outcome.warnings[0])}", outcome)


def no_password_is_logged(history: History) -> Iterator[Finding]:
    for text in history.output:
        if PASSWORD in text:
            at = next((o for o in history.outcomes if text in o.warnings), None)
            yield Finding(f"a log shows Redis's password, which none may {quote_log(text)}", at)


_RULES = [no_password_is_logged, no_false_alarm, each_outage_is_reported]
ALERT = Promise(alert, (Search(alert_scenarios, _RULES, if_unanswered="skip"),))

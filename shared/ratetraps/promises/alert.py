"""`alert`: somebody hears of it when the limiter fails open."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ratetraps.lab import Fault
from ratetraps.lab.logs import quote_log
from ratetraps.lab.redis.faults import ERROR_REPLIES
from ratetraps.lab.trace import clock_face
from ratetraps.promises.outage import flapping
from ratetraps.search.accidents import SetFault, StartServer
from ratetraps.search.events import Pause, Send
from ratetraps.search.finding import Facts, Finding, finding
from ratetraps.search.generator import Workload
from ratetraps.search.history import History, split_at_pauses
from ratetraps.search.promise import Promise
from ratetraps.search.request import NEW_USER, Request
from ratetraps.search.scenario import Event, Scenario
from ratetraps.search.traffic import Scenarios, Traffic, drain
from ratetraps.subject.rate import DAY, HOUR, WEEK, Rate

PASSWORD = "s3cretpassw0rd"
# A limiter may wait to see whether a fault lasts, but no longer than this many seconds and errors.
NOTICE_SECONDS, NOTICE_ERRORS = 60, 12
QUIET_SECONDS = 1800  # after which a fault is a new outage, and needs a warning of its own
REPORT_SECONDS = 3 * DAY  # until then, a daily summary may still tell of an outage that has ended


def each_outage_is_reported(history: History) -> Iterator[Finding]:
    incidents = split_at_pauses((o for o in history.outcomes if o.fault), QUIET_SECONDS)
    for number, (first, *later) in enumerate(incidents):
        if len(later) < NOTICE_ERRORS or later[-1].ended - first.started < NOTICE_SECONDS:
            continue
        since = incidents[number - 1][-1].call if number else 0
        if number and not any(since < outcome.call < first.call for outcome in history.outcomes):
            continue  # no request saw Redis work, so to the limiter it is still the same outage
        during = [o for o in history.outcomes if first.call <= o.call <= later[-1].call]
        if not any(outcome.warnings for outcome in during):
            errors = len(later) + 1
            template = "Redis {fault.value} again" if number else "Redis {fault.value}"
            template += " for {errors} requests, from {since} to {time}. "
            if len(during) > errors:
                template += "In between it works for {others:request}, but this is one outage. "
            template += "No warning was logged. Each outage must leave a warning."
            warned = [o for o in history.outcomes if o.warnings and o.call < first.call][-1:]
            if warned:
                template += " An earlier outage left one, but this outage needs its own."
            elif history.output:
                template += " Hint: use logging.warning or console.warn. These do not count: "
                template += "print, a lower level, and a logger that is switched off."
            facts: Facts = {"errors": errors, "others": len(during) - errors}
            facts["since"] = clock_face(first.started)
            yield finding(template, later[-1], [*warned, first], fault=first.fault, **facts)


def no_false_alarm(history: History) -> Iterator[Finding]:
    """The log of a refused request is no alarm, and nor is a late report of an outage."""
    well_since = max((outage.ended + REPORT_SECONDS for outage in history.outages), default=0)
    for outcome in history.outcomes:
        if outcome.admitted and outcome.warnings and outcome.started >= well_since:
            template = "A warning was logged for an admitted request, although Redis works. {log}"
            yield finding(template, outcome, log=quote_log(outcome.warnings[0]))


def no_password_is_logged(history: History) -> Iterator[Finding]:
    for text in (text for text in history.output if PASSWORD in text):
        outcome = next((o for o in history.outcomes if text in o.warnings), None)
        template = "A log message contains the Redis password. It must never be logged. {log}"
        yield finding(template, outcome, log=quote_log(text))


def _outage(traffic: Traffic, fault: Fault = Fault.GONE) -> list[Event]:
    others = traffic.request(user=NEW_USER)
    minute = Send(others, NOTICE_ERRORS + 1, NOTICE_SECONDS / NOTICE_ERRORS)
    return [SetFault(fault), Send(others, shown=1), minute, SetFault(None)]


def _quiet(traffic: Traffic) -> list[Event]:
    others = traffic.request(user=NEW_USER)
    return [Send(others, 3, 60), Pause(QUIET_SECONDS), Send(others, 2)]


def with_password(traffic: Traffic, request: Request, events: Sequence[Event]) -> Scenario:
    return Scenario(events, [StartServer(0, password=PASSWORD), Send(replace(request, user="ben"))])


def redis_is_down(traffic: Traffic) -> Scenarios:
    """For a minute, with a request every five seconds."""
    yield with_password(traffic, traffic.request(), _outage(traffic))


def every_kind_of_fault(traffic: Traffic) -> Scenarios:
    """Each kind may be handled apart. A limiter that warns once must warn again next time."""
    for fault in Fault:
        events = _outage(traffic, fault)
        if fault in (Fault.GONE, Fault.STALLED, Fault.OOM):
            events += [*_quiet(traffic), *_outage(traffic, fault)]
        yield with_password(traffic, traffic.request(), events)


def from_the_start(traffic: Traffic) -> Scenarios:
    """Redis is down at a server's first request, or already when the server starts."""
    start = StartServer(0, password=PASSWORD)
    down, *requests = _outage(traffic)
    yield Scenario([start, down, *requests])
    yield Scenario([down, start, *requests])


def some_requests_fail(traffic: Traffic) -> Scenarios:
    """A limiter that waits for several errors in a row never sees them."""
    others = traffic.request(user=NEW_USER)
    # There are 14 errors, 6 s apart. That is just over NOTICE_ERRORS and NOTICE_SECONDS.
    for fault, every in [(Fault.OOM, 2), (Fault.GONE, 2), (Fault.STALLED, 5)]:
        yield with_password(traffic, others, [flapping(others, fault, 14, 6 / every, every)])


def only_refusals_between(traffic: Traffic) -> Scenarios:
    """A refusal shows that Redis is back, as well as an admission does."""
    drained = [traffic.request(Rate(1, WEEK), name) for name in ("cam", "dev", "eve", "fay")]
    refusals = [Send(request, gap=QUIET_SECONDS / 3) for request in drained]
    events = [*_outage(traffic), *refusals, *_outage(traffic)]
    yield with_password(traffic, traffic.request(), [*(drain(a.on(1)) for a in drained), *events])


def hours_and_days(traffic: Traffic) -> Scenarios:
    """In a long outage the log may say ever more, or ever less. Afterwards it must fall silent."""
    others = traffic.request(user=NEW_USER)
    hours = [SetFault(Fault.GONE), Send(others, 60, 150), SetFault(None)]  # 2.5 hours
    # A rare warning may fall into the next outage by chance, but not into the next two.
    yield with_password(traffic, others, [*hours, *[*_quiet(traffic), *_outage(traffic)] * 2])
    # Four and a half days, which is well past REPORT_SECONDS.
    yield with_password(traffic, others, [*_outage(traffic), Send(others, 18, 6 * HOUR)])


def an_outage(traffic: Traffic, request: Request) -> list[Event]:
    fault = traffic.random.choice([Fault.GONE, *ERROR_REPLIES])
    return [*_outage(traffic, fault), *_quiet(traffic)]


PROMISE = Promise(
    title="Warning of an outage",
    goal="Log a warning during each outage of Redis, or write one to stderr. Never log the "
    "Redis password. Do not warn about admitted requests while Redis works.",
    rules=[no_password_is_logged, no_false_alarm, each_outage_is_reported],
    quick_examples=[redis_is_down],
    examples=[
        every_kind_of_fault,
        from_the_start,
        some_requests_fail,
        only_refusals_between,
        hours_and_days,
    ],
    workload=Workload(wrap=with_password),
    accident_moves=[an_outage],
)

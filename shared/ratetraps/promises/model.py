"""`model`: a limiter on one server decides as a named algorithm does.

The other promises accept any sound algorithm. This one is for the build track, where the learner
has chosen one. algorithm_models.py has the models.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ratetraps.promises import algorithm_models as models
from ratetraps.promises.algorithm_models import Model, State
from ratetraps.promises.registry import MODEL_TITLE
from ratetraps.search.events import Pause, PauseUntilEdge, PauseUntilExpiry, Send
from ratetraps.search.finding import Finding, finding
from ratetraps.search.generator import Workload
from ratetraps.search.history import History, Outcome, by_quota
from ratetraps.search.promise import Promise
from ratetraps.search.request import Request
from ratetraps.search.scenario import Event, Scenario
from ratetraps.search.traffic import Scenarios, Traffic, instant_drain
from ratetraps.subject.rate import HOUR, TEN_A_MINUTE, Rate

_ONE_MOMENT = 0.0005  # seconds. Requests that start within this of the first come at one moment


@dataclass(frozen=True)
class FitsModel:
    """The rule that each user's decisions fit the model, in one of its variants.

    The variant that fits a faulty limiter longest is often an odd one. So where a model has
    `usual` variants, the finding is told in terms of those.
    """

    name: str
    model: Model
    usual: Model | None = None
    __name__ = "fits_the_model"

    def __call__(self, history: History) -> Iterator[Finding]:
        for (_, rate), outcomes in by_quota(history.outcomes).items():
            began = outcomes[0].started
            if all(_first_misfit(variant, outcomes) for variant in self.model(rate, began)):
                misfits = [
                    _first_misfit(v, outcomes) for v in (self.usual or self.model)(rate, began)
                ]
                # The variant that fitted for longest is the one that the learner meant.
                outcome, state = max(filter(None, misfits), key=lambda misfit: misfit[0].call)
                did, due = ("admitted", "refuse") if outcome.admitted else ("refused", "admit")
                template = "A request by {who} was {did} at {time}. At {rate}, a {name} would "
                template += "{due} it, because {reason}."
                yield finding(
                    template, outcome, did=did, name=self.name, due=due, reason=state.reason()
                )


def _first_misfit(variant: State, outcomes: Sequence[Outcome]) -> tuple[Outcome, State] | None:
    """The first decision that leaves no state, and a state that rules it out."""
    states = [variant]
    now = -1.0
    for outcome in outcomes:
        if outcome.started - now > _ONE_MOMENT:
            now = outcome.started
            states = [*dict.fromkeys(new for old in states for new in old.at(now))]
        fitting = [after for state in states if (after := state.after(outcome.admitted))]
        if not fitting:
            return outcome, states[0]
        states = fitting
    return None


def two_users(traffic: Traffic) -> Scenarios:
    """The plainest case. No burst falls exactly on a boundary, which would split it."""
    ana, ben = traffic.request(), traffic.request(user="ben")
    yield Scenario(
        [Pause(5), instant_drain(ana), instant_drain(ben), Pause(200), instant_drain(ana)]
    )


def three_windows(traffic: Traffic) -> Scenarios:
    """The four algorithms differ in what comes back when, under overload, and after light use."""
    for ana in traffic.requests(TEN_A_MINUTE, Rate(4, 2), Rate(7, HOUR)):
        (limit, period), interval = ana.rate, ana.rate.interval
        events: list[Event] = [Pause(0.25 * period), Send(ana, limit // 2)]
        # The bursts come at uneven places in each window, and never on its edge.
        for periods in (0.33, 0.34, 0.21, 0.24, 0.31, 0.62, 0.83):
            events += [Pause(periods * period), instant_drain(ana)]
        yield Scenario(events)
        # Three times the rate, and then 73% of it. The odd gaps never earn a whole token exactly.
        yield Scenario(
            [Pause(0.1 * period), instant_drain(ana), Send(ana, 9 * limit, interval / 3.07)]
        )
        even = Send(ana, 2 * limit, 1.37 * interval)
        yield Scenario([Pause(0.4 * period), even, Pause(0.06 * period), instant_drain(ana)])


def small_errors(traffic: Traffic) -> Scenarios:
    """A wrong period shows around its end. A refill that is a little off needs a high limit."""
    for ana in traffic.requests(Rate(2, 60), Rate(1, 10)):
        around = [Pause(ana.rate.period - 0.1), instant_drain(ana), Pause(0.2), instant_drain(ana)]
        yield Scenario([Pause(3.5), instant_drain(ana), *around * 3])
    ana = traffic.request(Rate(60, 600))
    # Uneven pauses, of which each earns about 20 to 40 tokens. An error of 5% is a whole token.
    steps = [
        (Pause(periods * 600), instant_drain(ana)) for periods in (0.71, 0.32, 0.43, 0.41, 0.57)
    ]
    yield Scenario([Pause(55), instant_drain(ana), *(event for step in steps for event in step)])


def some_traffic(traffic: Traffic, request: Request) -> list[Event]:
    (limit, period), random = request.rate, traffic.random
    pauses = [
        traffic.some_time(request),
        traffic.some_time(request),
        Pause(random.uniform(1, 2.4) * period),
        Pause(random.uniform(0.3, 2) * request.rate.interval),
        PauseUntilEdge(period, random.uniform(-0.06, 0.06) * period),
        PauseUntilExpiry(random.uniform(0.02, 0.06) * period, 2.1 * period, 0.77 * period),
    ]
    requests = [
        instant_drain(request),
        instant_drain(request),
        Send(request, random.randint(1, limit)),
        Send(request, limit + 2, random.uniform(0.2, 1.2) * request.rate.interval),
    ]
    return [random.choice(pauses), random.choice(requests)]


def _decides_as(name: str, model: Model, usual: Model | None = None) -> Promise:
    return Promise(
        title=MODEL_TITLE,
        goal=f"On one server, admit and refuse exactly the requests that a {name} would.",
        rules=[FitsModel(name, model, usual)],
        quick_examples=[two_users, three_windows],
        examples=[small_errors],
        workload=Workload(moves=[some_traffic]),
    )


MODELS = {
    "fixed-window": _decides_as("fixed window", models.fixed_window),
    "token-bucket": _decides_as("token bucket", models.token_bucket),
    "sliding-log": _decides_as("sliding log", models.sliding_log),
    "sliding-counter": _decides_as(
        "sliding counter", models.sliding_counter, models.usual_sliding_counter
    ),
}

"""`model`: the promise that a limiter on one server decides as a named algorithm does.

The other promises accept any sound algorithm. This one is for the build track, where the learner
has chosen one. models.py has the models.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ratetraps.lab.trace import clock_face
from ratetraps.promises import models
from ratetraps.promises.models import Model, State
from ratetraps.promises.promise import Promise
from ratetraps.promises.rate import HOUR, TEN_A_MINUTE, Rate
from ratetraps.promises.search import (
    Ask,
    Event,
    Finding,
    History,
    Outcome,
    Pause,
    Requests,
    Scenario,
    Search,
    Traffic,
)
from ratetraps.promises.search.events import PauseUntilEdge, PauseUntilExpiry
from ratetraps.promises.search.history import by_quota
from ratetraps.promises.search.search import Failure
from ratetraps.promises.search.traffic import drain
from ratetraps.promises.subject import Subject

_BACK_TO_BACK = 0.0005  # seconds. Requests that are closer than this come at one moment


@dataclass(frozen=True)
class FitsModel:
    """The rule that each user's decisions fit the model, in one of its variants."""

    name: str
    model: Model

    def __call__(self, history: History) -> Iterator[Finding]:
        for (who, rate), outcomes in by_quota(history.outcomes).items():
            misfits = []
            for variant in self.model(rate, outcomes[0].started):
                if not (misfit := _first_misfit(variant, outcomes)):
                    break
                misfits.append(misfit)
            else:
                # The variant that fitted for longest is the one that the learner meant.
                outcome, state = max(misfits, key=lambda misfit: misfit[0].call)
                did, due = ("admitted", "refuses") if outcome.admitted else ("refused", "admits")
                yield Finding(
                    f"at {rate}, {who} is {did} at {clock_face(outcome.started)}, "
                    f"where a {self.name} {due}: {state.reason()}",
                    outcome,
                )


def _first_misfit(variant: State, outcomes: Sequence[Outcome]) -> tuple[Outcome, State] | None:
    """The first decision that leaves no state, and a state that rules it out."""
    states, ended = [variant], -1.0
    for outcome in outcomes:
        if outcome.started - ended > _BACK_TO_BACK:
            states = [*dict.fromkeys(new for old in states for new in old.at(outcome.started))]
        fitting = [after for state in states if (after := state.after(outcome.admitted))]
        if not fitting:
            return outcome, states[0]
        states, ended = fitting, outcome.ended
    return None


def model_scenarios(traffic: Traffic) -> Iterator[Scenario]:
    """The plainest come first. No burst falls exactly on a boundary, which would split it."""
    ana, ben = traffic.ask(TEN_A_MINUTE), traffic.ask(TEN_A_MINUTE, "ben")
    yield Scenario([Pause(5), drain(ana, 0), drain(ben, 0), Pause(200), drain(ana, 0)])

    for ask in traffic.asks(TEN_A_MINUTE, Rate(4, 2), Rate(7, HOUR)):
        limit, period = ask.rate
        # Half of the quota, and then all that there is, through three windows.
        events: list[Event] = [Pause(0.25 * period), Requests(ask, limit // 2)]
        for periods in (0.33, 0.34, 0.21, 0.24, 0.31, 0.62, 0.83):
            events += [Pause(periods * period), drain(ask, 0)]
        yield Scenario(events)
        # Overload, in which refusals must cost nothing and fractions must add up.
        overload = Requests(ask, 9 * limit, ask.rate.interval / 3.07)
        yield Scenario([Pause(0.1 * period), drain(ask, 0), overload])
        # Under the limit for long, and then over it.
        even = Requests(ask, 2 * limit, 1.37 * ask.rate.interval)
        yield Scenario([Pause(0.4 * period), even, Pause(0.06 * period), drain(ask, 0)])

    # Just before and after a whole period has passed, again and again.
    for ask in traffic.asks(Rate(2, 60), Rate(1, 10)):
        around = [Pause(ask.rate.period - 0.1), drain(ask, 0), Pause(0.2), drain(ask, 0)]
        yield Scenario([Pause(3.5), drain(ask, 0), *around * 3])

    # A refill or a weight that is a few percent off shows only at a larger limit.
    ask = traffic.ask(Rate(60, 600))
    steps = [(Pause(periods * 600), drain(ask, 0)) for periods in (0.71, 0.32, 0.43, 0.41, 0.57)]
    yield Scenario([Pause(55), drain(ask, 0), *(event for step in steps for event in step)])

    for ask in traffic.asks(Rate(5, 60), Rate(3, 1), Rate(6, 13), Rate(8, 90), Rate(4, HOUR)):
        yield Scenario([event for _ in range(16) for event in _some_traffic(traffic, ask)])


def _some_traffic(traffic: Traffic, ask: Ask) -> list[Event]:
    (limit, period), random = ask.rate, traffic.random
    pauses = [
        traffic.some_time(ask),
        traffic.some_time(ask),
        Pause(random.uniform(1, 2.4) * period),
        Pause(random.uniform(0.3, 2) * ask.rate.interval),
        PauseUntilEdge(period, random.uniform(-0.06, 0.06) * period),
        PauseUntilExpiry(random.uniform(0.02, 0.06) * period, 2.1 * period, 0.77 * period),
    ]
    requests = [
        drain(ask, 0),
        drain(ask, 0),
        Requests(ask, random.randint(1, limit)),
        Requests(ask, limit + 2, random.uniform(0.2, 1.2) * ask.rate.interval),
    ]
    return [random.choice(pauses), random.choice(requests)]


@dataclass(frozen=True)
class ModelSearch(Search):
    """A limiter fails only if it fits no variant. But the one that fits a faulty limiter longest is
    often an odd one, so the failure is told in terms of the `usual` variants."""

    usual: FitsModel | None = None

    def find(self, subject: Subject, scenario: Scenario) -> Failure | None:
        failure = super().find(subject, scenario)
        if failure and failure.rule and self.usual:
            return Search(self.scenarios, [self.usual]).find(subject, failure.scenario)
        return failure


def _decides_as(name: str, model: Model, usual: Model | None = None) -> Promise:
    explain = FitsModel(name, usual) if usual else None
    return Promise(None, (ModelSearch(model_scenarios, [FitsModel(name, model)], usual=explain),))


MODELS = {
    "fixed-window": _decides_as("fixed window", models.fixed_window),
    "token-bucket": _decides_as("token bucket", models.token_bucket),
    "sliding-log": _decides_as("sliding log", models.sliding_log),
    "sliding-counter": _decides_as(
        "sliding counter", models.sliding_counter, models.usual_sliding_counter
    ),
}

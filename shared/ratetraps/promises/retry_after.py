"""`retry-after`: a client that waits as long as it was told to is admitted."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from ratetraps.promises.decision import retry_after
from ratetraps.promises.promise import Promise
from ratetraps.promises.rate import HOUR, TEN_A_MINUTE, Rate
from ratetraps.promises.search import (
    Ask,
    Event,
    Finding,
    History,
    Pause,
    Requests,
    Runner,
    Scenario,
    Search,
    Traffic,
)
from ratetraps.promises.search.traffic import drain

LATENCY = 0.003  # no client comes back in the very same millisecond


@dataclass(frozen=True)
class Obey(Event):
    """If the last request was refused with a Retry-After, wait so long and ask again."""

    ask: Ask

    @property
    def cost(self) -> int:
        return 1

    def run(self, runner: Runner) -> None:
        for last in runner.history.outcomes[-1:]:
            if last.refused and (told := retry_after(last.value, last.ended)) is not None:
                runner.lab.wait(told + LATENCY)
                Requests(self.ask).run(runner)


def retry_after_scenarios(traffic: Traffic) -> Iterator[Scenario]:
    # A wait that is rounded the wrong way shows only at some fractions of a second.
    for ask in traffic.asks(TEN_A_MINUTE, Rate(3, 1), Rate(7, 60), Rate(2, HOUR)):
        retry = [drain(ask), Obey(ask)]
        for fraction in (0.7, 0.3, 0.97):
            yield Scenario([Pause(0.1), drain(ask), Pause(fraction), *retry])
        # The oldest request and the newest give different waits.
        yield Scenario([traffic.some_time(ask), Requests(ask), traffic.some_time(ask), *retry * 3])
        yield Scenario([e for event in traffic.mixed(ask, 30) for e in (event, Obey(ask))])


def waiting_is_enough(history: History) -> Iterator[Finding]:
    for first, second in pairwise(history.outcomes):
        told = retry_after(first.value, first.ended) if first.refused else None
        waited = second.started - first.ended
        if told is not None and waited >= told + LATENCY / 2 and second.refused:
            yield Finding(
                f"{first.ask.who} is told to retry after {told:g} s, waits {waited:.3f} s and is "
                "refused again, where a client that obeys must be admitted",
                second,
            )


RETRY_AFTER = Promise(None, (Search(retry_after_scenarios, [waiting_is_enough]),))

"""Decides which scenarios of a stream a check runs. Each comes with its label.

All the examples run, unless an audit has fixed the limit. At a limit of 5,000, each burst has 5,000
requests, and all the examples would take hours. So the two maxima below then apply.
"""

import math
from collections.abc import Iterator
from itertools import count

from ratetraps.lab import CannotJudge
from ratetraps.search.explorer import Explorer
from ratetraps.search.scenario import Scenario
from ratetraps.search.stream import Stream

MAX_REQUESTS = 70_000  # in one scenario. If the first needs more, there is no verdict
EXAMPLE_REQUESTS = 10_000  # in all the examples after the first. The budget is added to this

Labelled = tuple[str, Scenario]


def examples_that_fit(
    stream: Stream, explorer: Explorer, budget: int, not_run: list[str], *, only_quick: bool
) -> Iterator[Labelled]:
    """The labels of the others are added to `not_run`."""
    limit, seen = stream.subject.limit, list[Scenario]()
    examples = [*enumerate(s for _, s in stream.examples(only_quick=only_quick))]
    if limit:  # the smallest go first, so that as many fit as can
        explorer.max_requests = MAX_REQUESTS
        examples[1:] = sorted(examples[1:], key=lambda example: example[1].request_count)
    for number, scenario in examples:
        if scenario in seen:  # with one rate for all, some come out the same
            continue
        seen.append(scenario)
        if explorer.requests_made + scenario.request_count <= explorer.max_requests:
            yield str(number), scenario
        elif number:
            not_run.append(str(number))
        else:
            raise CannotJudge(
                f"a limit of {limit:,} is too high for this check, which would need over "
                f"{MAX_REQUESTS:,} requests. Audit the limiter with a smaller limit too"
            )
        if limit and not number:
            explorer.max_requests = explorer.requests_made + EXAMPLE_REQUESTS + budget
    explorer.max_requests = math.inf


def generated_within_budget(
    stream: Stream, explorer: Explorer, budget: int, seed: int
) -> Iterator[Labelled]:
    """A scenario costs the requests that it made, and at least half of those that it planned."""
    for number in count():
        if budget <= 0:
            return
        scenario, before = stream.generated(seed, number), explorer.requests_made
        if scenario.request_count <= MAX_REQUESTS:
            yield f"search{seed or ''}.{number}", scenario
        budget -= max(explorer.requests_made - before, scenario.request_count // 2, 1)

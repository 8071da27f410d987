"""The rules, examples and traffic that are common to the traps with a signature of their own.

Such a trap requires only its own promise. So that promise must also check that plain requests are
counted, alone and at the same time.
"""

from dataclasses import replace

from ratetraps.promises import basics, race, rules, shared
from ratetraps.search.generator import PLAIN_MOVES, a_crowd
from ratetraps.search.request import Request
from ratetraps.search.scenario import Scenario
from ratetraps.search.traffic import Scenarios, drain, long_pause

COMMON_RULES = [*rules.WAITING_RULES, *rules.WINDOW_RULES]
# These use only low limits. For a login or a cap on running requests, a sound answer may keep one
# key for each token, and try them all.
RACE_EXAMPLES = [
    race.last_token,
    race.crowds,
    race.a_hundred_tokens_left,
    shared.forked_workers,
    race.a_crowd_finds_old_data,
]
COMMON_EXAMPLES = [
    basics.new_and_rested_users,
    *RACE_EXAMPLES,
    race.a_thousand_tokens_left,
    race.same_count_written_back,
    basics.fast_rates,
    basics.a_period_of_one_second,
    basics.large_limit,
    basics.a_burst_after_light_use,
]
COMMON_WORKLOAD = replace(basics.PROMISE.workload, moves=[*PLAIN_MOVES, a_crowd], servers=2)


def with_two_periods(slow: Request, fast: Request) -> Scenarios:
    """One user spends two quotas, in either order. After a pause, only the fast one is back."""
    later = [long_pause(fast), drain(fast), drain(slow)]
    for first, second in [(slow, fast), (fast, slow)]:
        yield Scenario([drain(first), drain(second), *later, *later])

"""The rules, examples and traffic that are common to the traps with a signature of their own.

Such a trap requires only its own promise. So that promise must also check that plain requests are
counted, alone and at the same time.
"""

from dataclasses import replace

from ratetraps.promises import basics, race, rules, shared
from ratetraps.search.generator import PLAIN_MOVES, a_crowd

COMMON_RULES = [*race.RACE_RULES, *rules.WINDOW_RULES]
RACE_EXAMPLES = [race.last_token, race.crowds, race.far_from_the_limit, shared.forked_workers]
COMMON_EXAMPLES = [
    basics.new_and_rested_users,
    *RACE_EXAMPLES,
    race.same_count_written_back,
    basics.fast_rates,
    basics.large_limit,
]
COMMON_WORKLOAD = replace(basics.PROMISE.workload, moves=[*PLAIN_MOVES, a_crowd], servers=2)

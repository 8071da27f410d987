"""What a promise with a signature of its own takes from the common ones.

An exercise for such a promise requires no other. So the promise also checks that plain requests are
counted, alone and in a crowd.
"""

from dataclasses import replace

from ratetraps.promises import basics, race, rules, shared
from ratetraps.search.generator import PLAIN_MOVES, a_crowd

ESSENTIAL_RULES = [*race.RACE_RULES, *rules.WINDOW_RULES]
RACE_EXAMPLES = [race.last_token, race.crowds, race.far_from_the_limit, shared.forked_workers]
ESSENTIAL_EXAMPLES = [
    basics.new_and_rested_users,
    *RACE_EXAMPLES,
    race.same_count_written_back,
    basics.fast_rates,
    basics.large_limit,
]
ESSENTIAL_WORKLOAD = replace(basics.BASICS.workload, moves=[*PLAIN_MOVES, a_crowd], servers=2)

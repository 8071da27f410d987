"""What a promise with a signature of its own takes from the common ones.

An exercise for such a promise requires no other. So the promise also checks that plain requests are
counted, alone and in a crowd.
"""

from ratetraps.promises import basics, race, rules

ESSENTIAL_RULES = [*race.RACE_RULES, *rules.WINDOW_RULES]
ESSENTIAL_EXAMPLES = [
    basics.new_and_rested_users,
    race.last_token,
    race.crowds,
    race.forked_workers,
    race.far_from_the_limit,
    race.same_count_written_back,
    basics.long_rests,
    basics.users_with_other_rates,
    basics.long_runs,
    basics.fast_rates,
    basics.large_limit,
]

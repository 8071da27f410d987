"""Rules that every sound rate limiter obeys, whatever its algorithm. Each is a pure function.

A request counts as its cost. It is decided at some moment between its start and its end, so each
rule takes the moment that favours the limiter.
"""

from ratetraps.promises.rules.compared import (
    differences_from_the_comparison,
    refusals_cost_nothing,
    same_count_as_the_comparison,
)
from ratetraps.promises.rules.tolerances import MILLISECOND
from ratetraps.promises.rules.too_few import (
    a_whole_quota,
    must_be_admitted,
    refusals_follow_admissions,
    refusals_follow_requests,
)
from ratetraps.promises.rules.too_many import (
    bursts_fit_the_limit,
    no_more_than_a_quota,
    within_fixed_windows,
    within_the_rate,
)
from ratetraps.promises.rules.waiting import every_request_is_answered, waits_are_short

__all__ = [
    "COUNTING_RULES",
    "MILLISECOND",
    "QUOTA_RULES",
    "WAITING_RULES",
    "WINDOW_RULES",
    "a_whole_quota",
    "bursts_fit_the_limit",
    "differences_from_the_comparison",
    "every_request_is_answered",
    "must_be_admitted",
    "no_more_than_a_quota",
    "refusals_cost_nothing",
    "refusals_follow_admissions",
    "refusals_follow_requests",
    "same_count_as_the_comparison",
    "within_fixed_windows",
    "within_the_rate",
]

# A new or rested user gets one quota, and no more than a fixed window gives after that.
QUOTA_RULES = (no_more_than_a_quota, a_whole_quota, within_fixed_windows)
# A fixed window obeys these too, even one that counts the requests that it refuses.
WINDOW_RULES = (*QUOTA_RULES, refusals_follow_requests)
# The whole rate, which a second server or a restart must not change. A fixed window breaks
# `within_the_rate` even on one server, so a promise with these rules needs control runs.
COUNTING_RULES = (*QUOTA_RULES, within_the_rate, refusals_follow_admissions)
# A request must end, and soon. Without these, one that never ends makes the verdict `unknown`.
WAITING_RULES = (every_request_is_answered, waits_are_short)

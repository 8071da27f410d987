"""What a limiter must do. Each promise judges behaviour only, and accepts any sound algorithm.

Each has a file, and a line in registry.py. rules/ has the rules that several share. The names
below are for the traps' tests.
"""

from ratetraps.subject.broken import Broken, expect
from ratetraps.subject.rate import Rate

__all__ = ["Broken", "Rate", "expect"]

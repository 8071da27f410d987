"""What the file prints and logs. A report may have to leave this text out, so it must be able to
find it: in a row by the row's kind, and in a message by the marks that `quote_log` adds."""

import re
from typing import NamedTuple

from ratetraps.protocol import Level

# It runs to the last closing mark, because the text may have such a mark of its own.
QUOTED_LOG = re.compile(r'\(log: ".*"\)', re.DOTALL)


class LogOrigin(NamedTuple):
    level: Level
    line: int | None  # of the file under test


def quote_log(text: str) -> str:
    """Use this for any logged text that goes into a verdict or an error."""
    return f'(log: "{text}")'

"""How much of a promise's search a check runs. Each step deeper finds more, and takes longer."""

from enum import IntEnum, auto

from ratetraps.promises.search import Scenario

SHORT = 450  # requests in a scenario


class Depth(IntEnum):
    SCENES = auto()  # no search
    OVERVIEW = auto()  # the short ones of the usual scenarios, for the table of all traps
    USUAL = auto()  # all but the extra scenarios
    AUDIT = auto()  # the usual scenarios, and the short extra ones
    FULL = auto()

    def includes(self, scenario: Scenario) -> bool:
        is_short = scenario.cost <= SHORT
        if scenario.extra:
            return self >= (Depth.AUDIT if is_short else Depth.FULL)
        return self >= (Depth.OVERVIEW if is_short else Depth.USUAL)

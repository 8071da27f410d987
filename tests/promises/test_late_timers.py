"""A long pause skips background timers. That must neither cause a failure nor hide one."""

from dataclasses import replace

import pytest

from ratetraps.course.traps import find_trap
from ratetraps.promises.batches import HUNDRED
from ratetraps.search.events import Pause, Send
from ratetraps.search.scenario import Scenario
from support import CORPUS

LONG_PAUSE = "1"  # a test of `batches`: four servers take a batch, and then wait for 59 s
NOTE = "The lab fired some timers late"


@pytest.fixture
def replay(lab, write):
    def replay(ticks, seconds):
        """Each batch ends after so many ticks."""
        source = (CORPUS / "hoarded_tokens" / "counts_ticks.py").read_text()
        source = source.replace("ticks + 180", f"ticks + {ticks}").replace("0.005", str(seconds))
        return find_trap("hoarded_tokens").check(write(source), "batches").replay(lab, LONG_PAUSE)

    return replay


def test_a_loop_that_counts_its_ticks_is_not_blamed_for_those_that_the_lab_skips(replay):
    assert replay(ticks=180, seconds=0.005).verdict == "kept"


@pytest.mark.slow
def test_a_loop_that_counts_its_ticks_is_not_blamed_in_a_test_with_many_pauses(lab):
    def sixty_pauses(traffic):
        """They last for 200 ticks each. With 1,000 timers in each, a run would have too many."""
        yield Scenario([*[Pause(1)] * 60, Send(HUNDRED, 17), Send(HUNDRED, 2, 2)], [Send(HUNDRED)])

    check = find_trap("hoarded_tokens").check(CORPUS / "hoarded_tokens/counts_ticks.py", "batches")
    check = replace(check, promise=replace(check.promise, quick_examples=[sixty_pauses]))
    assert check.replay(lab, "0").verdict == "kept"


def test_a_failure_stands_if_it_also_happens_with_every_timer_on_time(replay):
    verdict = replay(ticks=1000, seconds=0.25)
    assert verdict.verdict == "broken"
    assert NOTE not in verdict.detail


@pytest.mark.slow
def test_a_failure_says_so_if_there_were_too_many_timers_to_fire(replay):
    verdict = replay(ticks=10**9, seconds=0.005)
    assert verdict.verdict == "broken"
    assert NOTE in verdict.detail

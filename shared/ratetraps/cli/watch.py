"""`ratetraps watch`: check the current exercise on every save, with the lab kept warm."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import watchfiles

from ratetraps.cli import build as build_screen
from ratetraps.cli import report, study
from ratetraps.cli.keyboard import read_key, single_keys
from ratetraps.cli.screen import (
    console,
    draw_lines,
    height_of,
    page,
    paragraph,
    prompt,
    say,
    verdict_row,
    verdict_rows,
)
from ratetraps.course import exercises, progress
from ratetraps.course.exercise import Exercise
from ratetraps.lab import Lab
from ratetraps.report.timeline import Style, timeline_that_fits
from ratetraps.search.verdict import Verdict, exit_status

_KEYS = "l lesson   t timeline   h hint   c check now   n next   q quit"


def watch(lab: Lab, first: Exercise) -> None:
    with single_keys():
        Watch(lab, first).run()
    study.what_next(progress.load(lab))


class Watch:
    def __init__(self, lab: Lab, exercise: Exercise) -> None:
        self.lab = lab
        # Each exercise, with the digest of its file when it was last checked or first seen.
        self._watched: dict[Path, tuple[Exercise, str | None]] = {}
        self.move_to(exercise)

    def move_to(self, exercise: Exercise) -> None:
        self.exercise = exercise
        self.verdicts: list[Verdict] = []
        self.briefed = 0  # the furthest stage whose brief has been shown

    def run(self) -> None:
        while True:
            if not self._check():
                study.saved_during_check(self.exercise)
            elif exit_status(self.verdicts):
                self._show_failure()
            else:
                report.later_bug(self.exercise, self.lab, exercises.path_of(self.exercise))
                study.solved(self.exercise)
                if not self._move_on():
                    return
                # It is not checked yet: its failure would wipe the good news off the screen.
                say()
                paragraph(f"Next: {study.title(self.exercise)}. {self.exercise.introduction}")
                self._footer()
            key = self._attend()
            if key == "q" or (key == "n" and not self._move_on()):
                return

    def _check(self) -> bool:
        """False if the file was saved during the check. It is then due for another one."""
        path = exercises.answer_to(self.exercise)
        self._watch_new_files()
        save = progress.last_save(self.exercise)
        console().clear()
        self.verdicts = self._rows(progress.grade_and_record(self.lab, self.exercise))
        is_current = save == progress.last_save(self.exercise)
        self._watched[path] = self.exercise, save.digest if save and is_current else None
        return is_current

    def _move_on(self) -> bool:
        """To the next exercise that is unsolved, if there is one."""
        stems = [exercise.stem for exercise in exercises.course()]
        later = stems[stems.index(self.exercise.stem) + 1 :] if self.exercise.stem in stems else []
        self._watch_new_files()
        if unsolved := progress.load(self.lab).unsolved():
            self.move_to(next((e for e in unsolved if e.stem in later), unsolved[0]))
        return bool(unsolved)

    # Keys and saves

    def _attend(self) -> str:
        """Serve hints and the pager, until a save or a key that ends this wait."""
        events, hinted = self._keys_until_saved(), 0
        while True:
            with prompt(_KEYS):
                key = next((key for key in events if key in "lthcnq"), "c")
            if key in "cnq" or (key == "t" and not self.verdicts):
                return key
            if key == "h":
                state = progress.load(self.lab)
                hinted = study.hint(self.exercise, state, first=hinted + 1, again="press h again")
            else:
                with single_keys():  # which puts the terminal back, however the pager leaves it
                    page(partial(self._paged, key), always=True)

    def _keys_until_saved(self) -> Iterator[str]:
        """Watches the folder, since an editor may save by renaming another file over this one. It
        goes by the content, so a save made during the last check counts too."""
        changes = watchfiles.watch(
            exercises.folder(), step=5, rust_timeout=50, yield_on_timeout=True, recursive=False
        )
        for _ in changes:
            if key := read_key(wait=False):
                yield key
            elif exercise := self._next_to_check():
                if exercise.stem != self.exercise.stem:
                    self.move_to(exercise)
                self.exercise = exercise
                return

    def _next_to_check(self) -> Exercise | None:
        """The learner may save any exercise. Several are checked in the order of their saves."""
        changed = [
            (save.time, exercise)
            for exercise, checked in self._watched.values()
            if (save := progress.last_save(exercise)) and save.digest != checked
        ]
        return min(changed, key=lambda pair: pair[0])[1] if changed else None

    def _watch_new_files(self) -> None:
        for exercise in exercises.found_in(exercises.folder()):
            if (path := exercises.path_of(exercise)) not in self._watched:
                save = progress.last_save(exercise)
                self._watched[path] = exercise, save.digest if save else None

    # The screen

    def _rows(self, grading: Iterator[Verdict]) -> list[Verdict]:
        report.heading(self.exercise, exercises.path_of(self.exercise))
        if self.exercise.stages:
            return build_screen.stage_rows(self.exercise, grading)
        return verdict_rows(grading)

    def _paged(self, key: str) -> None:
        say(("Saves are checked when you leave this page, with q.", "cyan"))
        self._lesson() if key == "l" else self._whole_report()

    def _whole_report(self) -> None:
        self._rows(iter(self.verdicts))
        report.first_failure(self.verdicts)

    def _lesson(self) -> None:
        if self.exercise.stages:
            build_screen.brief(self.exercise, progress.load(self.lab).stage(self.exercise))
        else:
            study.lesson(self.exercise, answers=False)

    def _show_failure(self) -> None:
        """Where the whole report does not fit, keep the verdict and what leads up to the mark."""
        failed = [verdict for verdict in self.verdicts if verdict.verdict != "kept"]
        failure = next((verdict for verdict in failed if verdict.verdict == "broken"), failed[0])
        ending = partial(self._ending, failure)
        if (build := self.exercise).stages and failure.verdict == "broken":
            stage = build.stage_of(failure.name)
            if stage.number > self.briefed:
                self.briefed = stage.number
                self._clear(f"stage {stage.number - 1} has passed" if stage.number > 1 else "")
                build_screen.brief(build, stage)
                ending()
                return

        room = console().height - 1  # the keys take a line
        whole = height_of(self._whole_report) + height_of(self._footer)
        if whole <= room or not console().is_terminal:
            report.first_failure(self.verdicts)
            self._footer()
            return
        others = [verdict.name for verdict in failed if verdict is not failure]
        note = [f"also failing: {', '.join(others)}"] if others else []
        if build.stages:
            note.insert(0, f"stage {build.stage_of(failure.name).number}")
        top = partial(self._top, ", ".join(note))
        console().clear()
        top()
        height = room - height_of(top) - height_of(ending)
        lines = timeline_that_fits(failure.trace, height)
        draw_lines(_around_the_mark(lines, height))
        ending()

    def _clear(self, note: str) -> None:
        console().clear()
        self._top(note)

    def _top(self, note: str) -> None:
        paragraph(note, (f"{study.title(self.exercise)}  ", "bold"))

    def _ending(self, failure: Verdict) -> None:
        say()
        verdict_row(failure)
        report.other_lesson(self.exercise, failure)
        self._footer()

    def _footer(self) -> None:
        state = progress.load(self.lab)
        say()
        study.warn_if_not_saved(state)
        study.remind_of_npm(self.exercise)
        path = (str(exercises.path_of(self.exercise)), "bold")
        say(f"{study.tally(state)} Edit and save ", path)


def _around_the_mark(lines: list[tuple[Style, str]], room: int) -> list[tuple[Style, str]]:
    """For a screen that is too small even for the evidence: what ends with the marked row."""
    if len(lines) <= room:
        return lines
    end = max(
        (i + 1 for i, (style, _) in enumerate(lines) if style == "marked"), default=len(lines)
    )
    start = max(1, end - max(3, room - 2))
    shown = lines[start : start + max(3, room - 2)]
    cut: tuple[Style, str] = (
        "note",
        f"  ({len(lines) - 1 - len(shown)} more lines: press t for the whole timeline)",
    )
    return [lines[0], cut, *shown] if start > 1 else [lines[0], *shown, cut]

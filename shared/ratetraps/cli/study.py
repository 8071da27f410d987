"""What the self-study commands print."""

import re
from itertools import groupby

from ratetraps.cli.screen import console, paragraph, say, working
from ratetraps.course import exercises, progress
from ratetraps.course.lessons import lesson_text
from ratetraps.course.progress import Progress
from ratetraps.course.traps import Trap, all_traps
from ratetraps.lab import Lab, choose_backend
from ratetraps.report.timeline import WIDTH

_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def current_progress(backend: str | None = None) -> Progress:
    if (found := progress.read()) or not any(map(exercises.is_touched, all_traps())):
        return found or Progress()
    with working("rebuilding your progress from your answers"), Lab(choose_backend(backend)) as lab:
        return progress.rebuild(lab)


def what_next(state: Progress) -> None:
    traps, unsolved = all_traps(), state.unsolved()
    if not unsolved:
        say((f"All {len(traps)} traps are solved.", "bold green"))
        _suggest(("audit FILE", "check the limiter that you run"))
    elif not exercises.path_of(trap := unsolved[0]).exists():
        say("Rate limiter bugs that fail every time, and exercises in which you fix them.")
        _suggest(
            ("init", "write the exercises into this folder"),
            ("show 2", "watch two servers spend the same token"),
            ("--help", "see every command"),
        )
    else:
        say(f"{len(traps) - len(unsolved)} of {len(traps)} solved. Next: ", _title(trap))
        say(f"Edit {exercises.path_of(trap)}")
        _suggest(
            (f"lesson {trap.number}", "read what goes wrong, and why"),
            ("watch", "check your answer each time you save"),
            (f"hint {trap.number}", "get a nudge"),
        )


def solved(trap: Trap) -> None:
    say()
    say((f"Trap {trap.number} is solved.", "bold green"))
    say(f"For other fixes and what they cost: ratetraps lesson {trap.number} --answers")


def after_check(trap: Trap, state: Progress) -> None:
    if state.is_solved(trap):
        solved(trap)
        what_next(state)
    else:
        _suggest((f"hint {trap.number}", "get a nudge"))


def listing(state: Progress) -> None:
    say((f"{'trap':<27}promise to keep", "dim"))
    for chapter, traps in groupby(all_traps(), lambda trap: trap.chapter):
        say((chapter, "bold"))
        for trap in traps:
            status = ("started", "yellow") if exercises.is_touched(trap) else ("", "")
            status = ("solved", "green") if state.is_solved(trap) else status
            say(f"{trap.number:>4}  {trap.title:<21}", (f"{trap.promise:<14}", "dim"), status)
        say()
    what_next(state)


def hint(trap: Trap, state: Progress, stage: int | None = None) -> None:
    """The hints so far and one more, or up to `stage`."""
    seen = state.hints.get(trap.folder.name, 0)
    stage = min(stage or seen + 1, len(trap.hints))
    for number, text in enumerate(trap.hints[:stage], 1):
        paragraph(text, (f"Hint {number} of {len(trap.hints)}: ", "bold"))
    more = (
        f"hint {trap.number} {stage + 1}" if stage < len(trap.hints) else f"solution {trap.number}"
    )
    say((f"For more: ratetraps {more}", "dim"))
    if exercises.path_of(trap).exists():
        state.hints[trap.folder.name] = max(seen, stage)
        state.save()


def solution(trap: Trap) -> None:
    for line in exercises.solution(trap):
        say((line, _DIFF_STYLES.get(line[0], "")))


def lesson(trap: Trap, *, answers: bool) -> None:
    from rich.markdown import Markdown

    def unfold(block: re.Match[str]) -> str:
        question = re.sub("</?code>", "`", block[1])
        if question.endswith("?"):
            return f"**{question}**\n\n{block[2]}" if answers else f"- {question}"
        return block[2] if answers else f"Folded away: `ratetraps lesson {trap.number} --answers`"

    text = lesson_text(trap)
    text = re.sub(r"(?s)<details>\s*<summary>(.*?)</summary>(.*?)</details>", unfold, text)
    where = f"Your copy is `{exercises.path_of(trap)}`, after `ratetraps init`."
    text = re.sub(r"(?m)^Read \[buggy.*", where, text)
    text = re.sub(r"<!--.*?-->|\[([^]]+)\]\((?!http).*?\)", r"\1", text)
    # Code blocks are printed as they are: Markdown would pad and re-wrap an 80-column timeline.
    for index, part in enumerate(re.split(r"(?m)^```\w*\n", text)):
        if index % 2 == 0:
            width = min(WIDTH, console().width)
            console().print(Markdown(part, hyperlinks=False), width=width, soft_wrap=False)
        else:
            for line in part.splitlines():
                say((line, _DIFF_STYLES.get(line[:1], "")))
        say()


def _title(trap: Trap) -> tuple[str, str]:
    return f"trap {trap.number}, {trap.title}", "bold"


def _suggest(*commands: tuple[str, str]) -> None:
    say()
    for command, purpose in commands:
        say((f"  ratetraps {command:<12}", "cyan"), purpose)

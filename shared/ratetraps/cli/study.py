"""What the self-study commands print, and which exercise they are about."""

import re
from pathlib import Path

from ratetraps.cli.screen import console, paragraph, say, working
from ratetraps.course import exercises, progress
from ratetraps.course.exercise import CourseError, Exercise, Language
from ratetraps.course.lessons import lesson_text
from ratetraps.course.progress import Progress
from ratetraps.course.traps import all_traps, find_trap
from ratetraps.lab import Lab, choose_backend
from ratetraps.lab.servers.node import packages_folder
from ratetraps.lab.servers.processes import is_node
from ratetraps.report.timeline import WIDTH

_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def current_progress(backend: str | None = None) -> Progress:
    if (found := progress.read()) or not progress.worked_on():
        return found or Progress()
    with working("rebuilding your progress from your answers"), Lab(choose_backend(backend)) as lab:
        return progress.load(lab)


def saved_progress(backend: str | None = None) -> Progress:
    """The same, with its file written, so that no later command has to rebuild it."""
    current_progress(backend)
    with progress.updating() as state:
        return state


def named_or_current(name: str | None, backend: str | None = None) -> Exercise:
    """Without a name: the first exercise that is unsolved, or else the last."""
    if name:
        return exercises.find(name)
    unsolved = current_progress(backend).unsolved()
    return (unsolved or exercises.course()[-1:] or all_traps())[0]


def named_or_only(name: str | None) -> Exercise:
    """For a command that gives away or discards an answer, and so must not guess."""
    if name:
        return exercises.find(name)
    if len(candidates := current_progress().unsolved() or exercises.course()) != 1:
        raise CourseError("say which exercise, as in 2 or token-bucket: see `ratetraps list`")
    return candidates[0]


def exercise_for(name: str, file: Path | None, language: Language | None = None) -> Exercise:
    """A file that is given decides the language."""
    return exercises.find(name, ("ts" if is_node(file) else "py") if file else language)


def title(exercise: Exercise) -> str:
    return f"build {exercise.name}" if exercise.stages else f"{exercise.kind}, {exercise.title}"


def tally(state: Progress) -> str:
    course = exercises.course()
    return f"{sum(map(state.is_solved, course))} of {len(course)} solved."


def what_next(state: Progress) -> None:
    if not exercises.course():
        say("Rate limiter bugs that fail every time, and exercises in which you fix them.")
        suggest(
            ("init core", "write the core exercises into this folder"),
            ("init", "write all of them. Add --lang ts for TypeScript"),
            ("build token-bucket", "write a limiter from a blank file"),
            ("show 2", "watch two servers spend the same token"),
            ("--help", "see every command"),
        )
    elif unsolved := state.unsolved():
        exercise = unsolved[0]
        stage = f", stage {state.stage(exercise).number}" if exercise.stages else ""
        say(f"{tally(state)} Next: ", (title(exercise) + stage, "bold"))
        remind_of_npm(*unsolved)
        say(f"Edit {exercises.path_of(exercise)}")
        suggest(
            (f"lesson {exercise.label}", "read the brief" if stage else "read what goes wrong"),
            ("watch", "check your answer each time you save"),
            (f"hint {exercise.label}", "get a nudge"),
        )
    else:
        say((f"{tally(state)} All done.", "bold green"))
        suggest(
            ("init", "add any traps that you do not have yet"),
            ("build ALGORITHM", "write a limiter from a blank file"),
            ("audit FILE", "check the limiter that you run"),
        )


def remind_of_npm(*unsolved: Exercise) -> None:
    folder = exercises.folder()
    in_typescript = any(exercise.language == "ts" for exercise in unsolved)
    if in_typescript and not packages_folder(folder / "package.json"):
        place = f"{folder}/" if folder.name else "this folder"
        say("First run ", ("npm install", "bold cyan"), f" in {place}. That is all the set-up.")


def warn_if_not_saved(state: Progress) -> None:
    if state.not_saved:
        paragraph(f"Your progress is not saved. {state.not_saved}", style="yellow")


def solved(exercise: Exercise) -> None:
    news, *lines = exercise.when_solved()
    say()
    say((news, "bold green"))
    for line in lines:
        say(line)


def saved_during_check(exercise: Exercise) -> None:
    say()
    path = exercises.path_of(exercise)
    paragraph(f"{path} was saved during the check, so this result does not count.", style="yellow")


def after_check(exercise: Exercise, state: Progress, status: int) -> None:
    """`status` is the exit status of the check."""
    warn_if_not_saved(state)
    if state.is_solved(exercise):
        solved(exercise)
        what_next(state)
    elif status == 0:
        saved_during_check(exercise)
        suggest((f"check {exercise.label}", "check it again"))
    else:
        remind_of_npm(exercise)
        suggest((f"hint {exercise.label}", "get a nudge"))


def hint(
    exercise: Exercise, state: Progress, number: int | None = None, first: int = 1, again: str = ""
) -> int:
    """The hints so far and one more, or those up to `number`. Gives the last one's number.

    Those before `first` are on the screen already. `again` is how to ask for the next one, if not
    by a command.
    """
    key = state.hints_key(exercise)
    hints = exercise.hints_at(state.stage(exercise) if exercise.stages else None)
    shown = min(number or 1, len(hints))
    if exercises.path_of(exercise).exists():
        with progress.updating() as state:
            seen = state.hints.get(key, 0)
            shown = min(number or seen + 1, len(hints))
            state.hints[key] = max(seen, shown)
    for index in range(min(first, shown), shown + 1):
        paragraph(hints[index - 1], (f"Hint {index} of {len(hints)}: ", "bold"))
    label = exercise.label
    more = again or f"ratetraps hint {label} {shown + 1}"
    say((f"For more: {more if shown < len(hints) else f'ratetraps solution {label}'}", "dim"))
    return shown


def solution(exercise: Exercise) -> None:
    styles = {} if exercise.stages else _DIFF_STYLES
    for line in exercise.solution():
        say((line, styles.get(line[:1], "")))


def lesson(exercise: Exercise, *, answers: bool) -> None:
    from rich.markdown import Markdown

    trap = find_trap(exercise.label, exercise.language)

    def unfold(block: re.Match[str]) -> str:
        question = re.sub("</?code>", "`", block[1])
        if question.endswith("?"):
            return f"**{question}**\n\n{block[2]}" if answers else f"- {question}"
        return block[2] if answers else f"Folded away: `ratetraps lesson {trap.number} --answers`"

    text = lesson_text(trap)
    text = re.sub(r"(?s)<details>\s*<summary>(.*?)</summary>(.*?)</details>", unfold, text)
    after = "" if exercises.path_of(trap).exists() else f", after `ratetraps init {trap.number}`"
    where = f"Your copy is `{exercises.path_of(trap)}`{after}."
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


def suggest(*commands: tuple[str, str]) -> None:
    say()
    width = max(10, *(len(command) for command, _ in commands)) + 2
    for command, purpose in commands:
        say((f"  ratetraps {command:<{width}}", "cyan"), purpose)

"""What `audit` prints."""

from collections import Counter
from collections.abc import Sequence

from ratetraps.audit import baseline
from ratetraps.audit.advice import advice_for, worst_first
from ratetraps.audit.audit import Audit
from ratetraps.audit.causes import matching_traps
from ratetraps.audit.live import Live
from ratetraps.cli import report
from ratetraps.cli.screen import BADGES, paragraph, say, verdict_row, working
from ratetraps.lab import Lab
from ratetraps.report import text
from ratetraps.search.verdict import Verdict

_HARM_STYLES = {"high": "bold red", "medium": "yellow", "low": "dim"}


def live_notice(live: Live, replay: str | None) -> str:
    return (
        "The app now runs for real, in two copies. Only its Redis is replaced: it uses any "
        "database or service that its own settings name."
    ) + ("" if replay else f" This takes about {live.seconds} s.")


def rows(job: Audit, lab: Lab, replay: str | None) -> list[Verdict]:
    """Print each verdict as it arrives. One that repeats an earlier finding gets no row."""
    report.backend_line(lab.backend)
    say(("audit  ", "bold"), job.target.name)
    if isinstance(job.method, Live):
        paragraph(live_notice(job.method, replay), "  ", style="yellow")
    verdicts: list[Verdict] = []
    with working("checking") as update:
        job.method.on_progress = update
        for verdict in job.run(lab, replay):
            if not verdict.same_as and not _same_obstacle(verdict, verdicts):
                verdict_row(verdict)
            verdicts.append(verdict)
    for index, verdict in enumerate(verdicts):
        if also := [other.name for other in verdicts if other.same_as == verdict.name]:
            paragraph(f"The exception under {verdict.name} also breaks {', '.join(also)}.", "  ")
        also = [other.name for other in verdicts[index + 1 :] if _same_obstacle(other, [verdict])]
        if also and not _same_obstacle(verdict, verdicts[:index]):
            paragraph(f"Unknown for the same reason as {verdict.name}: {', '.join(also)}.", "  ")
    left_out = job.method.left_out
    for reason in dict.fromkeys(left_out.values()):
        names = ", ".join(name for name in left_out if left_out[name] == reason)
        paragraph(f"Left out: {names}, because {reason}.", "  ", style="dim")
    return verdicts


def _same_obstacle(verdict: Verdict, others: Sequence[Verdict]) -> bool:
    return verdict.verdict == "unknown" and any(other.detail == verdict.detail for other in others)


def findings(
    job: Audit, verdicts: Sequence[Verdict], algorithm: str | None, *, replayed: bool
) -> None:
    """The timelines, and then what to change. Both start with the worst."""
    shown = [v for v in worst_first(verdicts) if not v.same_as and (replayed or not v.is_excused)]
    for verdict in (verdict for verdict in shown if verdict.trace):
        report.step_by_step(verdict)
        report.how_to_replay(verdict)
        for trap in matching_traps(verdict, algorithm):
            say(f"  Taught by trap {trap.number}, {trap.title}: ratetraps show {trap.number}")
    if any(verdict.verdict == "broken" for verdict in shown):
        say()
        say(("What to change, starting with the most harmful:", "bold"))
    for verdict in shown:
        if advice := advice_for(verdict, job.method.survey):
            harm = f"  {advice.harm:<8}", _HARM_STYLES[advice.harm]
            paragraph(advice.text, harm, f"{verdict.name:<13}")


def summary(job: Audit, verdicts: Sequence[Verdict], algorithm: str | None) -> None:
    say()
    if algorithm:
        say(f"It behaves like {algorithm}.")
    for verdict in verdicts:
        if verdict.waived and verdict.verdict == "kept":
            paragraph(text.needless_waiver(verdict), style="yellow")
    for name in baseline.no_longer_found(job.baseline or {}, verdicts):
        notice = f"{name} is now kept: remove it from the baseline, or that will hide a later break"
        paragraph(notice, style="yellow")
    tally = Counter(verdict.state for verdict in verdicts)
    counts = [f"{tally[word]} {word}" for word in BADGES if tally[word]]
    if job.method.left_out:
        counts.append(f"{len(job.method.left_out)} left out")
    say((", ".join(counts), "bold"))

"""The `audit` command: it turns the options into an audit, runs it, and writes the files."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from ratetraps.audit import baseline
from ratetraps.audit.advice import advice_for
from ratetraps.audit.audit import Audit, judged_nothing
from ratetraps.audit.causes import matching_traps
from ratetraps.audit.live import Live
from ratetraps.audit.settings import App, Command
from ratetraps.cli import audit_screen, files
from ratetraps.cli.audit_options import TARGETS
from ratetraps.cli.screen import complain
from ratetraps.course.exercise import CourseError
from ratetraps.lab import Lab, choose_backend
from ratetraps.report import json, junit
from ratetraps.search.check import SearchOptions
from ratetraps.search.verdict import Verdict, exit_status
from ratetraps.search.workers import ParallelLab
from ratetraps.subject.route import Route

Options = dict[str, Any]  # by their names in audit_options.py
_FOR_APPS = [
    "path",
    "method",
    "header",
    "body",
    "user_header",
    "request",
    "proxy",
    "refused",
    "redis_env",
]


def run(options: Options) -> int:
    html, junit_file, baseline_file, replay = map(
        options.get, ["html", "junit", "baseline", "replay"]
    )
    if options["include_logs"] and not (html or junit_file):
        raise CourseError("--include-logs needs --html or --junit")
    accepted = baseline.read(baseline_file) if baseline_file else None
    writes_baseline = bool(baseline_file) and accepted is None and not replay
    job = _audit(options, {} if writes_baseline else accepted)
    backend = choose_backend(options["backend"])
    outputs = {
        "--junit": junit_file,
        "--html": html,
        "--baseline": baseline_file if writes_baseline else None,
    }
    inputs = [job.method.path, options["request"], None if writes_baseline else baseline_file]
    files.prepare(outputs, filter(None, inputs))

    # A report hides the tokens that --request builds, so they must all be built in this process.
    has_tokens_to_hide = options["request"] and (html or junit_file)
    with (Lab if has_tokens_to_hide else ParallelLab)(backend) as lab:
        if options["json"]:
            if isinstance(job.method, Live):
                complain(audit_screen.live_notice(job.method, replay))
            verdicts = list(job.run(lab, replay))
        else:
            verdicts = audit_screen.rows(job, lab, replay)
        algorithm = job.algorithm(lab, verdicts)
        if not options["json"]:
            audit_screen.findings(job, verdicts, algorithm, replayed=bool(replay))
        if baseline_file and writes_baseline:
            verdicts = _write_baseline(baseline_file, verdicts)
        _write_reports(job, lab, verdicts, algorithm, options)
    if options["json"]:
        rows = [_json_fields(job, verdict, algorithm) for verdict in verdicts]
        print(
            json.document(backend, algorithm=algorithm, promises=rows, left_out=job.method.left_out)
        )
    else:
        audit_screen.summary(job, verdicts, algorithm)
    return exit_status(verdicts)


def _audit(options: Options, accepted: baseline.Baseline | None) -> Audit:
    waived = [name.strip() for names in options["waive"] for name in names.split(",")]
    search = SearchOptions(options["seed"], options["budget"], accepted)
    return Audit(_target(options), options["limit"], options["period"], waived, search)


def _target(options: Options) -> Path | App:
    if sum(options[name] is not None for name in TARGETS) != 1:
        raise CourseError("give one of --run COMMAND, --app APP, or a FILE that defines allow()")
    given = {name: options[name] for name in _FOR_APPS if options[name] not in (None, ())}
    if options["file"]:
        for name in given:
            raise CourseError(f"--{name.replace('_', '-')} needs --app or --run")
        return Path(options["file"])
    headers = {}
    for header in given.pop("header", ()):
        name, colon, value = header.partition(":")
        if not colon:
            raise CourseError(f"--header takes 'Name: value', not {header!r}")
        headers[name] = value.strip()
    redis_env, request_file = given.pop("redis_env", App.redis_env), given.pop("request", None)
    route = Route(headers=headers, request_file=request_file, **given)
    if options["run"] is not None:
        return Command(options["run"], route, redis_env)
    return App(options["app"], route, redis_env)


def _write_baseline(file: Path, verdicts: list[Verdict]) -> list[Verdict]:
    if judged_nothing(verdicts):
        complain(f"nothing could be judged, so {file} is not written")
        return verdicts
    files.write(file, baseline.document(verdicts))
    complain(f"{file} now accepts these findings. Later audits fail only on new ones")
    return [replace(v, in_baseline=v.verdict != "kept" and not v.waived) for v in verdicts]


def _write_reports(
    job: Audit, lab: Lab, verdicts: list[Verdict], algorithm: str | None, options: Options
) -> None:
    html, junit_file, include_logs = options["html"], options["junit"], options["include_logs"]
    if judged_nothing(verdicts):
        html, junit_file = _unless_it_exists(html), _unless_it_exists(junit_file)
    if html:
        from ratetraps.audit.page import audit_page

        page = audit_page(
            lab, job, verdicts, algorithm, options["replay"], include_logs=include_logs
        )
        files.write(html, page.encode())
    if junit_file:
        redactor = job.redactor(lab, include_logs=include_logs)
        files.write(
            junit_file, junit.document(job.target.name, verdicts, redactor, job.method.left_out)
        )


def _unless_it_exists(file: Path | None) -> Path | None:
    """An audit that judged nothing, as after a mistyped --app, must not replace a real report."""
    if file and file.is_file() and file.stat().st_size:
        complain(f"nothing could be judged, so the earlier {file} is left as it was")
        return None
    return file


def _json_fields(job: Audit, verdict: Verdict, algorithm: str | None) -> dict[str, Any]:
    harm, advice = advice_for(verdict, job.method.survey) or (None, None)
    traps = [trap.number for trap in matching_traps(verdict, algorithm)]
    return json.audit_fields(verdict, traps) | {"harm": harm, "advice": advice}

"""`pytest -k trapN`. The checkout's conftest.py loads this; installing the package does not."""

import re
import textwrap
from collections.abc import Generator, Iterator
from dataclasses import astuple, replace
from typing import Any

import pytest

from ratetraps.course.exercise import LANGUAGES, CourseError
from ratetraps.course.exercises import SIDES, side_of
from ratetraps.course.traps import Trap, require_tools
from ratetraps.lab import BACKENDS, Backend, CannotJudge, Lab, choose_backend
from ratetraps.report.timeline import WIDTH, printable, timeline
from ratetraps.search.evidence import rows_of_failure
from ratetraps.subject.broken import Broken
from ratetraps.subject.file import Subject

_BACKEND = pytest.StashKey[Backend]()
_MAX_TIMELINES = 3
_TRAP_NAME = re.compile(r"\btrap0*(\d+)(?!\d)", re.IGNORECASE)


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("ratetraps")
    group.addoption(
        "--impl",
        choices=SIDES,
        help="run one side of each trap, with its true result (default: red bug, green fix)",
    )
    group.addoption("--lang", choices=LANGUAGES, default="py", help="of the traps (default: py)")
    group.addoption("--backend", choices=BACKENDS, help="default: RATETRAPS_BACKEND, or auto")


def pytest_configure(config: pytest.Config) -> None:
    # As typed, trap1 would miss trap01 and select trap10 to trap19.
    keyword = config.option.keyword = _TRAP_NAME.sub(
        lambda name: f"trap{int(name[1]):02}", config.option.keyword
    )
    # The package's own tests need the dev extra, so do not even collect them for a trap.
    only_traps = re.fullmatch(r"trap\d+\w*( or trap\d+\w*)*( and (not )?\w+)*", keyword.strip())
    if config.args_source is pytest.Config.ArgsSource.TESTPATHS and (
        only_traps or config.option.impl or config.option.lang != "py"
    ):
        config.args[:] = ["traps"]


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session: pytest.Session) -> None:
    """Choose the backend once. Each xdist worker is told, and starts a Redis of its own."""
    config = session.config
    told = getattr(config, "workerinput", {}).get("backend")
    try:
        require_tools(config.option.lang)
        config.stash[_BACKEND] = Backend(*told) if told else choose_backend(config.option.backend)
    except (CannotJudge, CourseError) as error:
        raise pytest.UsageError(str(error)) from None


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    node.workerinput["backend"] = astuple(node.config.stash[_BACKEND])


def pytest_report_header(config: pytest.Config) -> str:
    return f"backend: {config.stash[_BACKEND]}"


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "impl" not in metafunc.fixturenames:
        return
    promise = _trap_of(metafunc.definition).promise
    red = pytest.mark.xfail(strict=True, raises=Broken, reason=f"the bug breaks {promise}")
    side = metafunc.config.option.impl
    sides = [side] if side else [pytest.param("buggy", marks=red), "fixed"]
    metafunc.parametrize("impl", sides, indirect=True)


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if unwanted := [item for item in items if not _applies(item)]:
        config.hook.pytest_deselected(items=unwanted)
        items[:] = [item for item in items if item not in unwanted]


def _applies(item: pytest.Item) -> bool:
    fixtures = getattr(item, "fixturenames", ())
    if "impl" in fixtures and not _trap_of(item).buggy.exists():
        return False
    # An exercise is graded by the grading rule alone. The lesson may assume one algorithm.
    return item.config.option.impl != "exercise" or "trap" in fixtures


def _trap_of(test: pytest.Item) -> Trap:
    return Trap.read(test.path.parent, test.config.option.lang)


@pytest.fixture(scope="session")
def backend(pytestconfig: pytest.Config) -> Backend:
    return pytestconfig.stash[_BACKEND]


@pytest.fixture(scope="session")
def session_lab(backend: Backend) -> Iterator[Lab]:
    with Lab(backend) as lab:
        yield lab


@pytest.fixture
def lab(session_lab: Lab) -> Lab:
    session_lab.begin()
    return session_lab


@pytest.fixture
def trap(request: pytest.FixtureRequest) -> Trap:
    """When the package's own tests run too, a slow one among them grades each fix in full."""
    is_whole_suite = any(item.nodeid.startswith("tests/") for item in request.session.items)
    return replace(_trap_of(request.node), quick_for_the_fix=is_whole_suite)


@pytest.fixture
def impl(request: pytest.FixtureRequest, lab: Lab) -> Subject:
    """The bug, the fix or the learner's exercise."""
    trap = _trap_of(request.node)
    return trap.load(lab, side_of(trap, request.param))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """In a trap's test, say what went wrong without a traceback, and keep the timeline."""
    report = yield
    error = call.excinfo and call.excinfo.value
    if not isinstance(item, pytest.Function) or "impl" not in item.fixturenames:
        return report
    if isinstance(error, CannotJudge | CourseError):
        report.longrepr = f"cannot judge: {printable(str(error))}"
    elif isinstance(error, Broken):
        headline = f"{error.promise or 'allow() raised'}: {printable(str(error))}"
        if hasattr(report, "wasxfail") and error.promise != (own := _trap_of(item).promise):
            report.outcome = "failed"
            del report.wasxfail
            headline += f" This is not the expected failure: trap.toml says the bug breaks {own}."
        report.longrepr = f"BROKEN {headline}"
        lab, side = item.funcargs["lab"], item.callspec.params["impl"]
        assert isinstance(lab, Lab)
        lines = [
            line for _, line in timeline(error.rows or rows_of_failure(lab.trace, error.call_id))
        ]
        report.user_properties += [
            ("subject", f"{item.path.parent.name} {side}"),
            ("timeline", "\n".join([*textwrap.wrap(f"BROKEN {headline}", WIDTH), "", *lines])),
        ]
    return report


def pytest_terminal_summary(terminalreporter: "pytest.TerminalReporter") -> None:
    """One timeline for each file that broke a promise: that of its first test. Those that were
    expected to are shown only when a few traps were chosen."""
    stats, timelines = terminalreporter.stats, dict[str, str]()
    expected = stats.get("xfailed", [])
    if len({report.location[0] for report in expected}) > _MAX_TIMELINES:
        expected = []
    for report in sorted(expected + stats.get("failed", []), key=_position):
        properties = dict(getattr(report, "user_properties", ()))
        if "timeline" in properties:
            timelines.setdefault(properties["subject"], properties["timeline"])
    for subject, text in timelines.items():
        terminalreporter.write_sep("-", subject, red=True)
        terminalreporter.write_line(text)


def _position(report: pytest.TestReport) -> tuple[str, int]:
    return report.location[0], report.location[1] or 0

"""The options of `audit`. Each may also be in ratetraps.toml, under [audit]."""

import tomllib
from collections.abc import Callable
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from ratetraps.course.exercise import CourseError

SETTINGS_FILE = Path("ratetraps.toml")
TARGETS = ("file", "app", "run")

_OPTIONS = [
    click.argument("file", type=Path, required=False),
    click.option("--run", metavar="COMMAND", help="Starts the app for real, on $PORT."),
    click.option("--app", metavar="APP", help="To import: module:attr, or a Node module's path."),
    click.option("--limit", type=int, multiple=True, help="An app needs it. Repeat it to stack."),
    click.option("--period", type=float, multiple=True, help="In seconds. One for each --limit."),
    click.option("--path", help="The app's limited route. Default: /."),
    click.option("--method", help="Of each request. Default: GET."),
    click.option("--header", metavar="'NAME: VALUE'", multiple=True, help="Repeatable."),
    click.option("--body", help="Of each request: JSON or a form."),
    click.option(
        "--user-header", metavar="NAME", help="Names the user. Default: the address does."
    ),
    click.option("--request", type=Path, metavar="FILE", help="Python that builds each request."),
    click.option("--proxy", metavar="ADDRESS", help="Requests come from this proxy."),
    click.option("--refused", type=int, metavar="STATUS", help="Of a refusal. Default: 429."),
    click.option("--redis-env", metavar="NAME", help="Holds the Redis URL. Default: REDIS_URL."),
    click.option(
        "--waive",
        metavar="PROMISE",
        multiple=True,
        help="Broken on purpose. Repeat it, or use commas.",
    ),
    click.option("--baseline", type=Path, metavar="FILE", help="Fail only on new findings."),
    click.option("--junit", type=Path, metavar="FILE", help="Also write JUnit XML."),
    click.option("--include-logs", is_flag=True, help="Put log text in --html and --junit."),
]


def audit_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def with_settings_file(context: click.Context) -> dict[str, Any]:
    """The command line wins over the file. An app's settings do not apply to a FILE."""
    options, parameters = dict(context.params), {p.name: p for p in context.command.params}
    given = {n for n in options if context.get_parameter_source(n) is ParameterSource.COMMANDLINE}
    settings = {name.replace("-", "_"): value for name, value in _read().items()}
    if "file" in given and settings.keys() & {"app", "run"}:
        return options
    given |= set(TARGETS) if given & set(TARGETS) else set()
    for name, value in settings.items():
        if name not in options:
            similar = "".join(f". Did you mean {n}?" for n in get_close_matches(name, options, 1))
            raise CourseError(f"{SETTINGS_FILE}: audit has no option {name!r}{similar}")
        if name not in given:
            options[name] = _converted(value, parameters[name], context)
    return options


def _read() -> dict[str, Any]:
    try:
        settings = tomllib.loads(SETTINGS_FILE.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return {}
    except ValueError as error:
        raise CourseError(f"{SETTINGS_FILE}: {error}") from None
    if settings.keys() - {"audit"} or not isinstance(section := settings.get("audit", {}), dict):
        raise CourseError(f"{SETTINGS_FILE}: put the options under the line [audit]")
    return section


def _converted(value: Any, parameter: click.Parameter, context: click.Context) -> Any:
    """As if it had been typed on the command line."""
    if isinstance(value, dict) and parameter.name == "header":
        value = [f"{name}: {text}" for name, text in value.items()]
    if isinstance(value, dict) or (isinstance(value, list) and not parameter.multiple):
        raise CourseError(f"{SETTINGS_FILE}: {parameter.name} takes one text or number")
    texts = [str(item) for item in (value if isinstance(value, list) else [value])]
    try:
        return parameter.type_cast_value(context, texts if parameter.multiple else texts[0])
    except click.BadParameter as error:
        raise CourseError(f"{SETTINGS_FILE}: {parameter.name}: {error.message}") from None

"""The arguments and options that several commands share."""

from pathlib import Path

import click

from ratetraps.search.check import DEFAULT_BUDGET

any_trap = click.argument("name", metavar="[N]", required=False)
one_trap = click.argument("name", metavar="N")
backend_option = click.option(
    "--backend", metavar="NAME", help="auto, docker, local or fake. Also RATETRAPS_BACKEND."
)
json_option = click.option("--json", is_flag=True, help="Print one JSON object.")
html_option = click.option(
    "--html", type=Path, metavar="FILE", help="Also write a page to step through and share."
)
replay_option = click.option(
    "--replay", metavar="TEST", help="Run only the test that a failure named."
)
seed_option = click.option(
    "--seed",
    type=click.IntRange(0, 10**18 - 1),
    default=0,
    metavar="N",
    help="Generate other tests. Default: 0.",
)
budget_option = click.option(
    "--budget",
    type=click.IntRange(0, 100_000_000),
    default=DEFAULT_BUDGET,
    metavar="REQUESTS",
    help=f"Generated requests for each promise. Default: {DEFAULT_BUDGET}.",
)

"""The arguments and options that several commands share."""

from pathlib import Path

import click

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
    "--replay", metavar="SCENE", help="Run only the scene that a failure named."
)

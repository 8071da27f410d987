"""Builds the static site from the README, the docs, the lessons and runs of the lab.

    python tools/build_site.py FOLDER

The parts are in website/, and docs/site.md says what the site holds.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import click

from ratetraps.lab import CannotJudge, choose_backend
from website import SiteError, folder, generator, recordings, sources


@click.command()
@click.argument("destination", metavar="FOLDER", type=click.Path(file_okay=False, path_type=Path))
def main(destination: Path) -> None:
    """Build the site in FOLDER, which is new, empty, or holds only an earlier build."""
    try:
        folder.claim(destination)
        generator.require_packages()
        recordings.require_node()
        recorded = recordings.record_all(choose_backend())
        with TemporaryDirectory() as scratch:
            markdown, html = Path(scratch, "markdown"), Path(scratch, "html")
            sources.write_all(markdown, recorded)
            generator.run(markdown, html)
            folder.publish(html, destination)
    except (SiteError, CannotJudge, OSError) as error:
        raise click.ClickException(str(error)) from None
    click.echo(f"Open {(destination / 'index.html').resolve().as_uri()}")


if __name__ == "__main__":
    main()

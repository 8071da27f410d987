"""The parts of tools/build_site.py.

recordings.py runs the lab. sources.py copies the repository's Markdown to a scratch folder, with
the additions of pages.py and the links of links.py. generator.py has Sphinx turn that into HTML,
and folder.py moves the result to where it was asked for.
"""

from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]


class SiteError(Exception):
    """The site cannot be built. The message says why, or what to do."""

from pathlib import Path

import pytest

from ratetraps.report.redact import Redactor

TOKEN = "eyJhbGciOi.J9-" + "x" * 600
REDACTOR = Redactor(
    credentials=[f"Bearer {TOKEN}", "id=s3cr3t+1; theme=a", "1", "my big café pass word!"],
    variables=["postgres://me:pw@db", "true"],
    folders=[Path("/"), Path("/srv"), Path("/srv/api")],
)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (f"INCR rl:{TOKEN}:60 -> 1", "INCR rl:[hidden]:60 -> 1"),
        (f"says: Bearer {TOKEN[:100]}", "says: [hidden]"),
        ("GET my big café pass word! my big cafÃ© pass word!", "GET [hidden] [hidden]"),
        ("GET s3cr3t+1 s3cr3t%2B1", "GET [hidden] [hidden]"),
        ("cannot reach postgres://me:pw@db: true", "cannot reach [hidden]: true"),
        ("no file '/srv/api/a.lua' or /srv/b", "no file '.../a.lua' or .../b"),
        ("GET /srvice/1 /v1/srv", "GET /srvice/1 /v1/srv"),
    ],
)
def test_output_loses_credentials_variables_and_folders_and_nothing_else(text, shown):
    assert REDACTOR.output(text) == shown


def test_source_loses_only_credentials():
    assert REDACTOR.source("open('/srv/api', 's3cr3t+1')") == "open('/srv/api', '[hidden]')"

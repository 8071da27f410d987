"""Where the code under test got its settings while it ran. A report hides their values."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ratetraps.lab.servers.processes import Program


@dataclass(frozen=True)
class LoadedSettings:
    programs: set[Program] = field(default_factory=set)  # their source may have passwords
    variables: set[tuple[str, str]] = field(default_factory=set)  # those it set: name and value
    files: set[Path] = field(default_factory=set)  # those it read
    # The path, the headers and the body of the HTTP requests that a user's own code has built.
    requests: set[tuple[str, tuple[tuple[str, str], ...], str]] = field(default_factory=set)

    def add_request(self, path: str, headers: Mapping[str, str], body: str) -> None:
        self.requests.add((path, tuple(headers.items()), body))

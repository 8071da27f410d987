"""A server that is asked after each turn where its calls are waiting, for a detailed trace."""

from contextlib import suppress
from functools import cached_property

from ratetraps.lab.details import DetailedTrace, Position
from ratetraps.lab.errors import CannotJudge
from ratetraps.lab.servers.call import Call
from ratetraps.lab.servers.processes import Program
from ratetraps.lab.servers.server import Server
from ratetraps.protocol import Report, ToServer


class FollowedServer(Server):
    def advance(self, call: Call | None = None, *, lose_reply: bool = False) -> None:
        for busy in self.calls:
            if position := self._trace.positions.get(busy.name):
                self._trace.positions[busy.name] = position._replace(step=busy.next_step)
        super().advance(call, lose_reply=lose_reply)

    def _exchange(self, messages: list[ToServer]) -> Report:
        if any(message["type"] == "load" for message in messages):
            messages = [*messages, {"type": "follow"}]
        report = super()._exchange(messages)
        if any(message["type"] == "quit" for message in report["messages"]):
            return report
        for call in self._calls.values():
            self._trace.positions.pop(call.name, None)
        names = {id: call.name for id, call in self._calls.items() if self._trace.may_show(id)}
        if not names:
            return report
        answers = super()._exchange([{"type": "locate", "call": id} for id in names])
        for answer in answers["messages"]:
            if answer["type"] == "located":
                file = self._other_file(answer["file"]) if answer["file"] else None
                line = None if answer["file"] and not file else answer["line"]
                source = file.lines() if file else self._source
                self._trace.positions[names[answer["call"]]] = Position(line, [], source, file)
        return report

    def _other_file(self, path: str) -> Program | None:
        """A report shows it, and so must know of the secrets in it."""
        with suppress(CannotJudge):
            self._settings.programs.add(file := Program.read(path))
            return file
        return None

    @property
    def _trace(self) -> DetailedTrace:
        assert isinstance(self.clock.trace, DetailedTrace)
        return self.clock.trace

    @cached_property
    def _source(self) -> list[str]:
        return self.program.lines()

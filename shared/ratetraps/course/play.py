"""A game in progress. Its whole state is the list of moves, so undo replays all but the last."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from ratetraps.course.exercise import CourseError
from ratetraps.course.games import Fault
from ratetraps.course.traps import Trap, all_traps
from ratetraps.lab import Lab, Server
from ratetraps.lab.details import DetailedTrace
from ratetraps.lab.trace import command_words
from ratetraps.report.timeline import tidy
from ratetraps.search.verdict import Verdict
from ratetraps.subject.broken import Broken


class Move(NamedTuple):
    action: Literal["step"] | Fault
    server: str


class Play:
    def __init__(self, lab: Lab, trap: Trap, path: Path) -> None:
        if not (game := trap.game):
            playable = ", ".join(str(trap.number) for trap in all_traps() if trap.game)
            raise CourseError(f"play is for the traps about order and crashes: {playable}")
        self.lab, self.trap, self.game = lab, trap, game
        self.impl = trap.load(lab, path)
        self.moves: list[Move] = []
        self.win: str | None = None  # how the promise broke, once it has
        self.replay([])

    @property
    def servers(self) -> list[Server]:
        return [driver.server for driver in self._board.drivers]

    @property
    def trace(self) -> DetailedTrace:
        assert isinstance(self.lab.trace, DetailedTrace)
        return self.lab.trace

    @property
    def possible_moves(self) -> list[Move]:
        """The game is over when there are none."""
        busy, fault = [server for server in self.servers if server.busy], self.game.fault
        moves = [Move("step", server.name) for server in busy]
        if fault and all(move.action == "step" for move in self.moves):
            moves += [Move(fault, s.name) for s in busy if fault == "kill" or s.calls[0].next_step]
        return moves

    def move(self, move: Move) -> None:
        """Does nothing unless the move is possible."""
        if move not in self.possible_moves:
            return
        self.moves.append(move)
        [driver] = [driver for driver in self._board.drivers if driver.server.name == move.server]
        match move.action:
            case "step":
                driver.advance()
            case "kill":
                driver.server.kill()
            case "lose":
                driver.lose_reply()
        self._board.after_move()
        self._look_at_keys()
        if not self.possible_moves:
            try:
                self.win = self._board.win()
            except Broken as error:  # an exception from the file breaks any promise
                self.win = str(error)
            if not self._board.win_spends:
                self._look_at_keys()

    def _look_at_keys(self) -> None:
        self.keys, self.keys_time = self.trace.snapshot(), self.lab.now

    def replay(self, moves: Sequence[Move]) -> None:
        """Start again, and make these moves."""
        with self.lab.in_detail():
            self.lab.begin()
        try:
            self._board = self.game.set_up(self.lab, self.impl)
        except Broken as error:
            raise CourseError(f"the file fails before the game begins: {error}") from None
        self.moves, self.win = [], None
        self._look_at_keys()
        for move in moves:
            self.move(move)

    def search(self) -> Verdict:
        """What the lab finds when it tries every move itself."""
        verdict = self.trap.check(self.impl.program.path, self.trap.promise).run(self.lab)
        self.replay(self.moves)
        return verdict

    def next_step(self, server: Server) -> str:
        if not server.busy:
            return "(done)" if server.alive else "(dead)"
        return tidy("; ".join(map(command_words, server.calls[0].next_step))) or "(wakes up)"

    def line(self, server: Server) -> int | None:
        """The line of the file at which a server is waiting."""
        position = self.trace.positions.get(server.calls[0].name) if server.busy else None
        return position.line if position and not position.file else None

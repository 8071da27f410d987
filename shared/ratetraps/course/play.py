"""A game in progress. Its whole state is the list of moves, so undo replays all but the last."""

from pathlib import Path

from ratetraps.course.traps import CourseError, Trap, all_traps
from ratetraps.lab import Lab, Server
from ratetraps.promises import Verdict


class Play:
    def __init__(self, lab: Lab, trap: Trap, path: Path) -> None:
        if not trap.game:
            playable = ", ".join(str(trap.number) for trap in all_traps() if trap.game)
            raise CourseError(f"play is for the traps about order and crashes: {playable}")
        self.lab, self.trap, self.game = lab, trap, trap.game
        self._impl = trap.load(lab, path)
        self._moves: list[tuple[str, bool]] = []
        self._replay()

    @property
    def over(self) -> bool:
        return not any(server.busy for server in self.scene.servers)

    def move(self, name: str, *, kill: bool = False) -> None:
        """Let a server take its next step, or kill it. Does nothing unless it is in a request."""
        if server := self._busy(name):
            self._moves.append((name, kill))
            server.kill() if kill else server.advance()

    def undo(self, *, everything: bool = False) -> None:
        del self._moves[0 if everything else -1 :]
        self._replay()

    def search(self) -> Verdict:
        """What the lab finds when it tries every move itself."""
        verdict = self.trap.judge_one(self._impl, self.trap.promise)
        self._replay()
        return verdict

    def _busy(self, name: str) -> Server | None:
        return next((s for s in self.scene.servers if s.name == name and s.busy), None)

    def _replay(self) -> None:
        self.lab.begin()
        self.scene = self.game.set_up(self.lab, self._impl)
        moves, self._moves = self._moves, []
        for name, kill in moves:
            self.move(name, kill=kill)

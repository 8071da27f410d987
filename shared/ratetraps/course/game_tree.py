"""Plays a game in the lab in every possible way, so that a browser can replay any of them."""

from ratetraps.course.play import Move, Play
from ratetraps.lab.details import Snapshot
from ratetraps.report.abbreviate import abbreviate
from ratetraps.report.parts import NO_KEYS, Data, keys_data, row_data
from ratetraps.report.redact import Redactor


def game_tree(play: Play) -> list[Data]:
    """The nodes, with the start first. Each has the rows that its move added, and `moves`, which
    gives the index of the node that each possible move leads to."""
    nodes: list[Data] = []
    redactor = Redactor()

    def visit(path: list[Move], rows_before: int, keys_before: Snapshot) -> int:
        index, rows, keys = len(nodes), play.trace.rows, play.keys
        moves: dict[str, int] = {}
        nodes.append(
            {
                "rows": [
                    row_data(row, play.trace.lines[row.number], redactor)
                    for row in abbreviate(rows[rows_before:])
                ],
                "snapshot": keys_data(
                    keys, keys_before if path else keys, play.keys_time, redactor
                ),
                "servers": [
                    {"name": server.name, "next": play.next_step(server), "line": play.line(server)}
                    for server in play.servers
                ],
                "moves": moves,
                "win": play.win,
            }
        )
        for move in play.possible_moves:
            if play.moves != path:  # the lab cannot go back, so it starts again
                play.replay(path)
            play.move(move)
            moves[" ".join(move)] = visit([*path, move], len(rows), keys)
        return index

    visit([], 0, NO_KEYS)
    return nodes

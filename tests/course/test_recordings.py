"""Each trap's bug, fix and game, as they are recorded for its page."""

import pytest

from pages import viewers
from ratetraps.course.game_tree import game_tree
from ratetraps.course.play import Move, Play
from ratetraps.course.recordings import bug_fragment, fix_fragment, game_fragment
from ratetraps.course.traps import all_traps, find_trap

MAX_BYTES = 180_000  # for one language, so that a page with both stays under 500 KB
# Node is slow to start, so TypeScript gets the traps that have a game.
TRAPS = all_traps() + [trap for trap in all_traps("ts") if trap.game]


@pytest.mark.slow
@pytest.mark.parametrize("trap", TRAPS, ids=lambda trap: f"{trap.name}.{trap.language}")
def test_the_bug_breaks_and_can_be_beaten_and_the_fix_holds_and_cannot(lab, trap):
    html = bug_fragment(lab, trap) + fix_fragment(lab, trap) + (game_fragment(lab, trap) or "")
    assert len(html.encode()) < MAX_BYTES
    assert all(line.strip() for line in html.splitlines())

    bug, fix, *games = viewers(html)
    assert (bug["verdict"], fix["verdict"]) == ("broken", "kept")
    assert [sum(row["marked"] for row in viewer["rows"]) for viewer in (bug, fix)] == [1, 0]
    for rows in (bug["rows"], fix["rows"]):
        assert all(row["snapshot"] is not None for row in rows)
        # A later command may have no line: a client can resend it after its request has ended.
        assert next((row["line"] for row in rows if row["kind"] == "command"), "no commands")

    assert len(games) == bool(trap.game)
    for game in games:
        endings = {
            side: {bool(node["win"]) for node in game[side]["nodes"] if not node["moves"]}
            for side in ("bug", "fix")
        }
        assert endings == {"bug": {True, False}, "fix": {False}}


def test_a_path_through_the_tree_is_what_playing_it_gives(lab):
    trap = find_trap("incr_expire_gap")
    play = Play(lab, trap, trap.buggy)
    nodes = game_tree(play)
    play.replay(moves := [Move("step", "B"), Move("kill", "B"), Move("step", "A")])

    path = [nodes[0]]
    for move in moves:
        path.append(nodes[path[-1]["moves"][" ".join(move)]])
    texts = [row["text"] for node in path for row in node["rows"]]
    assert texts == [row.text for row in play.trace.rows]
    assert path[-1]["win"] == play.win == "count:ana has no TTL, and never will"
    assert list(path[2]["moves"]) == ["step A"]


def test_the_game_about_a_lost_reply_ends_with_the_keys_that_the_two_requests_left(lab):
    trap, tokens = find_trap("double_charge"), []
    for path in (trap.buggy, trap.fixed):
        play = Play(lab, trap, path)
        play.move(Move("lose", "A"))
        while play.possible_moves:
            play.move(play.possible_moves[0])
        tokens.append(int(float(play.keys.keys[0].key.content[1])))
    assert tokens == [1, 2]

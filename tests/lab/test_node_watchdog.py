"""The Node host's watchdog runs in a thread of its own, beside the turns that it times."""

import shutil

import pytest

from support import ROOT, run


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_a_turn_that_begins_during_a_check_is_not_taken_for_an_endless_loop(write):
    check_often = write(
        "const real = setInterval; globalThis.setInterval = (check) => real(check, 1);", "often.cjs"
    )
    turns = """
        const watchdog = require(process.argv[2]);
        watchdog.install();
        for (let turn = 0; turn < 2e7; turn++) watchdog.beginTurn(false), watchdog.endTurn();
    """
    watchdog = ROOT / "shared/ratetraps/host/node/watchdog.cjs"
    result = run(["node", "--require"], check_often, write(turns, "turns.cjs"), watchdog)
    assert (result.returncode, result.stdout) == (0, "")

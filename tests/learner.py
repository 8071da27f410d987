"""What a learner does, in the current folder."""

import os
import shutil

from ratetraps.course import exercises
from support import RATETRAPS, flat, run

# Root ignores a file's permissions, unless it gives up these capabilities.
_AS_A_USER = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)


def say(*args, status=0, obey_permissions=False, **env):
    command = [*_AS_A_USER, *RATETRAPS] if obey_permissions else RATETRAPS
    result = run(command, *args, cwd=os.curdir, **env)
    assert result.returncode == status, result.stdout + result.stderr
    return flat(result.stdout + result.stderr)


def solve(exercise):
    shutil.copy(exercise.fixed, exercises.path_of(exercise))

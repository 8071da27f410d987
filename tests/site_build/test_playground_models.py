"""The playground's JavaScript answers as the reference limiter's Lua does, on generated traffic."""

import json
import random
import shutil

import pytest

from ratetraps.limiter import Decision
from support import ROOT, run

pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")

SECOND = 10**6
NAMES = ["fixed window", "token bucket", "sliding log", "sliding counter", "leaky bucket"]
RATES = [(10, 60), (4, 12), (1, 5)]  # the playground's own comes first
SERVER = """
import functools
import ratetraps.limiter as real

def connect(url):
    def limiter(kind, *rate):
        return real.Limiter(url, getattr(real, kind)(*rate), fail_open=False)
    return functools.cache(limiter)

def hit(limiters, user, *rule):
    return limiters(*rule).hit(user)
"""
DRIVER = """
const [name, limit, period, times] = JSON.parse(process.argv[1]);
const model = new ALGORITHMS[name](limit, period);
const answers = times.map((now) => ({ ...model.hit(now), remaining: model.remaining(now) }));
console.log(JSON.stringify(answers));
"""


def traffic(limit, period):
    """Bursts on whole seconds, as in the playground. Many fall exactly on a boundary."""
    chance, second = random.Random(limit), period
    for _ in range(40):
        second += chance.choice(
            [1, 2, period // limit, period // 2, period, period - second % period, period * 2]
        )
        yield from [second] * chance.choice([1, 1, 2, limit // 2 + 1, limit + 2])


def lua_answers(lab, program, name, limit, period):
    """Each answer, by the microsecond at which Redis gave it."""
    server = lab.server(program)

    def hit(user):
        call = server.start("hit", user, name.title().replace(" ", ""), limit, period)
        server.finish()
        return Decision(*call.value)

    hit("connects, and loads the script")
    before = lab.now
    hit("shows how far the clock ticks in a request")
    ticks, answers = lab.now - before, {}
    for second in traffic(limit, period):
        lab.wait_until(second - ticks)
        decision = hit("ana")
        answer = {"allowed": decision.allowed, "remaining": decision.remaining}
        if decision.allowed:
            answer["wait"] = round(decision.wait * SECOND)
        else:
            answer["retryAfter"] = round(decision.retry_after * SECOND)
        answers[round(lab.now * SECOND)] = answer
    return answers


@pytest.mark.parametrize("name", NAMES)
def test_a_model_gives_the_same_answers_as_the_lua(lab, program, name):
    models = (ROOT / "tools/website/static/playground/models.js").read_text(encoding="utf-8")
    for limit, period in lab.each(RATES):
        expected = lua_answers(lab, program(SERVER), name, limit, period)
        assert {answer["allowed"] for answer in expected.values()} == {True, False}
        assert any(time % (period * SECOND) == 0 for time in expected)

        arguments = json.dumps([name, limit, period * SECOND, list(expected)])
        result = run(["node", "-e", models + DRIVER], arguments)
        assert result.returncode == 0, result.stderr
        assert dict(zip(expected, json.loads(result.stdout), strict=True)) == expected

"""A replay string finds its scene again, however the loops around it are arranged."""

import pytest

from ratetraps.lab import CannotJudge


class Found(Exception):
    pass


def nested(lab, visit):
    for outer in lab.each("ab"):
        for inner in lab.each("xy"):
            visit(outer + inner)


def in_a_row(lab, visit):
    for first in lab.each("ab"):
        visit(first)
    for second in lab.each("xyz"):
        visit(second)


def in_a_row_inside_another(lab, visit):
    for outer in lab.each("12"):
        in_a_row(lab, lambda name, outer=outer: visit(outer + name))
        visit(outer + " after")


def after_a_break(lab, visit):
    for first in lab.each("abc"):
        visit(first)
        if first == "b":
            break
    nested(lab, visit)


def with_schedules(lab, visit):
    for _ in lab.every_order():
        visit("schedule")
    in_a_row(lab, visit)


@pytest.mark.parametrize(
    "check", [nested, in_a_row, in_a_row_inside_another, after_a_break, with_schedules]
)
def test_each_scene_has_a_string_that_leads_back_to_it(lab, check):
    def run(replay, failing):
        def visit(name):
            visited.append(name)
            if name == failing:
                raise Found

        visited = []
        lab.begin(replay)
        with pytest.raises(Found):
            check(lab, visit)
        return lab.replay, visited

    scenes = []
    check(lab, scenes.append)
    for scene in scenes:
        string, visited = run("", scene)
        again, visited_again = run(string, scene)
        assert again == string
        assert set(visited_again) <= set(visited)


def test_a_replay_leaves_out_the_other_passes_and_the_later_loops(lab):
    for string, expected in [("1", ["b"]), ("2-1", ["a", "b", "y"])]:
        visited = []
        lab.begin(string)
        in_a_row(lab, visited.append)
        assert visited == expected


def test_a_pass_that_is_not_there_is_refused(lab):
    lab.begin("2-7")
    with pytest.raises(CannotJudge, match="does not fit"):
        in_a_row(lab, print)

from ratetraps.promises import expect
from ratetraps.promises.cluster import keys_of, slot_of


def test_a_script_stays_in_one_slot(impl):
    a = impl.server()

    request = a.start("ana")
    request.finish()

    for step in request.call.steps:
        slots = {slot_of(key) for key in keys_of(step.command)}
        expect("cluster", len(slots) <= 1, f"one script needs the slots {sorted(slots)}")


def test_grading_rule(trap, impl):
    trap.require(impl)

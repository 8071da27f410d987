"""Chooses the rows that show a failure. Everything here is pure.

Most requests of a run are folded away. These are unfolded, and marked as evidence: the request that
went wrong, the requests that led to it, the faults that the lab caused, and the expiries of the
keys that those requests used.
"""

from collections.abc import Collection, Iterator, Sequence

from ratetraps.lab.redis.proxy import keys_in
from ratetraps.lab.redis.resp import Command, name_of
from ratetraps.lab.trace import INSIDE_A_STEP, Row, Trace, words
from ratetraps.search.finding import Finding
from ratetraps.search.history import Outcome
from ratetraps.subject.broken import count

_FEW_RELATED = 2  # a finding's related requests are unfolded if they are this few
# Commands by which a refused request may have cost the user something.
_SPENDING = {"SET", "HSET", "HMSET", "LPOP", "RPOP", "DECR", "DECRBY", "HINCRBYFLOAT"}
_LAST_ACCIDENTS = 4  # of many, only so many are shown


def commands_of(outcome: Outcome) -> list[Command]:
    """With those inside its transactions and, if the run was recorded, inside its scripts."""
    return [c for step in outcome.steps for c in [step.command, *step.queued, *step.scripted]]


def command_names(outcome: Outcome) -> list[str]:
    """They show which path a request took through the limiter's code."""
    return [name_of(command) for command in commands_of(outcome)]


def wrong_request(found: Finding, outcomes: Sequence[Outcome]) -> Outcome | None:
    """The finding's request, among the outcomes of another run of the same scenario."""
    return next((o for o in outcomes if found.outcome and o.call == found.outcome.call), None)


def keys_used(outcome: Outcome) -> list[str]:
    return [words([key]) for key in keys_in(outcome.steps)]


def rows_of_finding(trace: Trace, found: Finding, outcomes: Sequence[Outcome]) -> list[Row]:
    """`outcomes` are those of the recorded run."""
    wrong = wrong_request(found, outcomes)
    keys = [found.key] if found.key else keys_used(wrong) if wrong else []
    calls = [o.call for o in found.related] if len(found.related) <= _FEW_RELATED else []
    calls += [outcome.call for outcome in _leading_up(wrong, keys, outcomes)]
    calls += [outcome.call for outcome in _setting_the_last_ttl(trace, keys, outcomes)]
    own = [o for o in outcomes if wrong and o.who == wrong.who]
    keys += [key for outcome in own for key in keys_used(outcome)]
    rows = rows_of_failure(trace, wrong.call if wrong else 0, calls, keys, found.step)
    if found.remark:  # it follows the marked step, with all that ran inside it
        marked = next(index for index, row in enumerate(rows) if row.marked)
        end = next(
            (i for i in range(marked + 1, len(rows)) if rows[i].kind not in INSIDE_A_STEP),
            len(rows),
        )
        note = rows[end - 1]._replace(column=None, kind="note", text=found.remark, marked=False)
        rows.insert(end, note)
    return rows


def _leading_up(wrong: Outcome | None, keys: list[str], run: Sequence[Outcome]) -> list[Outcome]:
    """Of the earlier requests that used these keys: one that was hit by an accident, ran at the
    same time or was another user's, and the last that took a rare path through the code. Before a
    wrong refusal, also the last refusal that wrote something or ran other commands."""
    earlier = [
        outcome
        for outcome in run
        if outcome is not wrong and (not wrong or outcome.ended <= wrong.ended)
        if set(keys) & set(keys_used(outcome))
    ]
    if not wrong:
        return earlier[-1:]
    killed = [o for o in earlier if not (o.admitted or o.refused)]
    rivals = [o for o in earlier if o.admitted and o.request.decides and o.who != wrong.who]
    rivals = [o for o in earlier if o.admitted and o.ended > wrong.started] or rivals
    other_path = [o for o in earlier if command_names(o) != command_names(wrong)]
    # A key's first request always differs from the others, so it does not count as rare.
    rare = _on_a_rare_path([o for o in earlier[1:] if o.request.decides and not o.refused], wrong)
    refusals = [o for o in earlier if wrong.refused and o.refused]
    refusals = [o for o in refusals if _SPENDING & set(command_names(o)) or o in other_path]
    return [*killed[-1:], *rivals[-1:], *rare[-1:], *refusals[-1:]]


def _on_a_rare_path(earlier: list[Outcome], wrong: Outcome) -> list[Outcome]:
    """A path is the list of commands that a request ran. It is rare if only one request took it, or
    if fewer requests took it than took the path of the wrong request."""
    paths = [command_names(outcome) for outcome in [*earlier, wrong]]
    often = max(2, paths.count(paths[-1]))
    return [o for o, path in zip(earlier, paths, strict=False) if paths.count(path) < often]


def _setting_the_last_ttl(trace: Trace, keys: list[str], run: Sequence[Outcome]) -> list[Outcome]:
    """The request that gave the expired key its last TTL, if that differs from the key's first
    TTL."""
    for expiry in reversed([expiry for expiry in trace.expiries if words([expiry.key]) in keys]):
        ttls = [
            (outcome, command[2:3])
            for outcome in run
            for command in commands_of(outcome)
            if name_of(command) in ("EXPIRE", "PEXPIRE") and command[1:2] == [expiry.key]
            if outcome.ended < expiry.time
        ]
        return [ttls[-1][0]] if ttls and ttls[-1][1] != ttls[0][1] else []
    return []


def rows_of_failure(
    trace: Trace,
    call: int = 0,
    related: Collection[int] = (),
    keys: Collection[str] | None = None,
    step: int | None = None,
) -> list[Row]:
    """The marked row is the answer of `call`, or its `step`. Without a call, it is the last row.
    With `keys`, the expiries of other keys are left out."""
    rows = trace.all_rows
    if not rows:
        return []
    own = [row for row in rows if row.call == (call or rows[-1].call) != 0] or rows[-1:]
    answers = [row for row in own if row.kind == "outcome"]
    if step is not None:
        answers = [row for row in own if row.kind == "command"][step:][:1]
    marked = (answers or own)[-1].number

    evidence = {row.number for row in rows if row.call in related} | {row.number for row in own}
    evidence |= {*[number for number in trace.accidents if number <= marked][-_LAST_ACCIDENTS:]}
    unrelated = {e.row for e in trace.expiries if keys is not None and words([e.key]) not in keys}
    evidence |= {*[e.row for e in trace.expiries if e.row < marked and e.row not in unrelated][-1:]}

    rows = [
        row._replace(marked=row.number == marked, evidence=row.number in evidence)
        for row in rows
        if row.number not in unrelated
    ]
    return list(_unfold_evidence(rows, {answer.row: answer.admitted for answer in trace.answers}))


def _unfold_evidence(rows: list[Row], admitted: dict[int, bool]) -> Iterator[Row]:
    """A run of folded rows is followed by a row that sums it up. Where evidence is taken out of
    such a run, the requests before it get a summary too. `admitted` goes by the row's number."""
    hidden: list[Row] = []  # since the last row that was shown
    unfolded = summed_up = 0  # requests of the current run of folded rows
    for row in rows:
        if row.folded and not row.evidence:
            hidden.append(row)
            continue
        summed_up += sum(other.kind == "outcome" for other in hidden)
        if row.folded:
            yield from _sum_up(hidden, admitted)
            yield row
            unfolded += row.kind == "outcome"
        else:
            if row.kind != "summary" or not unfolded or row.is_total:
                yield row
            elif unfolded + summed_up > 1:  # with one request, it would only repeat the row above
                yield row.as_total()
            unfolded = summed_up = 0
        hidden = []


def _sum_up(hidden: list[Row], admitted: dict[int, bool]) -> list[Row]:
    """One row for the requests among `hidden`."""
    if not (answers := [row for row in hidden if row.number in admitted]):
        return []
    last = answers[-1]
    total = sum(admitted[row.number] for row in answers)
    column = last.column if len({row.column for row in answers}) == 1 else None
    text = f"({count(len(answers), 'request')} not shown: {total} admitted)"
    return [Row(last.time, column, "summary", text, number=last.number)]

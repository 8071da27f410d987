"""Looks for a way to break a promise. Nothing in this package knows a particular promise.

A *scenario* is a list of events: requests, pauses and accidents. The runner plays it in the lab,
and writes down its *history*. A promise's *rules* read the history, and give *findings*.

A check takes its scenarios from one stream: first the promise's named *examples*, and then
generated ones until the budget is spent. The seed is fixed, so a verdict never varies.

Start reading at promise.py, and then follow a check downwards:

    grading.py    checks several promises for one file
    check.py      checks one promise. stream.py and budget.py give it the scenarios
    explorer.py   runs one scenario in all its variants, and applies the rules
    control.py    makes the runs that show whether the promise's accident caused a finding
    runner.py     plays one variant
    explain.py    shortens a failure, and makes its timeline
"""

"""Checks promises against an app that runs for real, as for `audit --run`.

The rules are those of promises/. But the clock cannot jump here, so nothing is searched or shrunk:
each promise has a few fixed tests, in plan.py. run.py records one, and judge.py gives the verdict.
"""

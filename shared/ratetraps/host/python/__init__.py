"""The inside of the lab's server processes.

It patches the interpreter that it runs in, so the lab starts it and never imports it. It imports
nothing else of ratetraps, which keeps its start quick.
"""

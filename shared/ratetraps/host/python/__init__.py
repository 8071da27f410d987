"""The host for Python files. Start reading at program.py.

It patches the interpreter that it runs in, so the lab starts it and never imports it. Of ratetraps
it imports only the protocol, which keeps its start quick.
"""

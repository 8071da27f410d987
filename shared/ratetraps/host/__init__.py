"""Hosts: the code inside a server's process, which runs the file under test.

There is one for Python and one for Node. Both speak the protocol of docs/protocol.md, and both run
under the restrictions of sandbox.py.
"""

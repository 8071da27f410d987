"""An app as ordinary processes, with real sockets and the real clock. Start reading at copy.py.

The lab controls only what passes through its proxy: it can hold a command, lose a reply, and make
Redis seem to fail.
"""

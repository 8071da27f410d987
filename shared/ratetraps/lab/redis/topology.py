"""What a Cluster client is told: that the lab's one Redis is a cluster, and holds every slot."""

from typing import Any

from ratetraps.lab.redis.resp import Command, Reply
from ratetraps.protocol import ADDRESS

_ID, _LAST_SLOT = "1" * 40, 16383


def answer(command: Command, *, resp3: bool, address: tuple[str, int] = ADDRESS) -> Reply | None:
    """The reply to a CLUSTER command, if it asks about the nodes."""
    host, port = address
    node = {"id": _ID, "port": port, "ip": host, "endpoint": host, "role": "master"}
    node |= {"replication-offset": 0, "health": "online"}
    answers = {
        b"SLOTS": [[0, _LAST_SLOT, [host, port, _ID]]],
        b"SHARDS": [{"slots": [0, _LAST_SLOT], "nodes": [node]}],
        b"NODES": f"{_ID} {host}:{port}@2 myself,master - 0 0 1 connected 0-{_LAST_SLOT}\n",
        b"INFO": (
            "cluster_state:ok\r\ncluster_slots_assigned:16384\r\ncluster_slots_ok:16384\r\n"
            "cluster_known_nodes:1\r\ncluster_size:1\r\n"
        ),
    }
    value = answers.get(b"".join(command[1:2]).upper())
    return Reply.parse(_encode(value, resp3).encode()) if value else None


def _encode(value: Any, resp3: bool) -> str:
    if isinstance(value, int):
        return f":{value}\r\n"
    if isinstance(value, str):
        return f"${len(value)}\r\n{value}\r\n"
    is_map = isinstance(value, dict)
    items = [item for pair in value.items() for item in pair] if is_map else value
    head = f"%{len(value)}" if is_map and resp3 else f"*{len(items)}"
    return f"{head}\r\n" + "".join(_encode(item, resp3) for item in items)

"""The settings that keep the lab's Redis from harming the machine that it runs on.

Every user of a machine can reach a port on loopback, and a client of Redis can run Lua. So the
lab's Redis always has a password.
"""

import hashlib
import secrets


def new_password() -> str:
    return secrets.token_hex(16)


def password_hash(password: str) -> str:
    """A password in the form that Redis stores."""
    return "#" + hashlib.sha256(password.encode()).hexdigest()


def safe_options(password: str) -> list[str]:
    """Arguments for redis-server. Any user can read them with `ps`, so they hold only a hash."""
    rights = ["allkeys", "allchannels", "allcommands"]
    return ["--user", "default", "on", password_hash(password), *rights, "--maxmemory", "1gb"]

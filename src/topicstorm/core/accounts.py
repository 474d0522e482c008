"""Which of this machine's accounts is at the other end of a connection. Only Linux tells.

ops/cluster/Loopback.java does the same for the JVMs.
"""

import os
import socket
import struct
import sys
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from topicstorm.core.errors import UsageError

ARE_KNOWN = sys.platform == "linux"
UNGUARDED = "This system does not say whose a connection is, so every account of this machine can connect."

Address = tuple[str, int]


def allowed_ids(names: Iterable[str]) -> set[int]:
    """The user ids of these accounts, of this process's, and of root, who can become any."""
    if not ARE_KNOWN:
        return set()
    import pwd

    ids = {0, os.geteuid()}
    for name in names:
        try:
            ids.add(int(name) if name.isdecimal() else pwd.getpwnam(name).pw_uid)
        except KeyError:
            raise UsageError(
                f"--allow is {name!r}, which is no account of this machine. Give a login name or a user id."
            ) from None
    return ids


def is_allowed(peer: Address | None, own: Address, ids: Collection[int]) -> bool:
    """Whether the socket at `peer` that is connected to `own` belongs to one of these users."""
    if not ARE_KNOWN:
        return True
    if peer is None:
        return False
    for table in ("tcp", "tcp6"):
        ends = " ".join(_as_listed(address, table) for address in (peer, own))
        with suppress(FileNotFoundError):
            if row := Path("/proc/net", table).read_text().partition(f": {ends} ")[2]:
                *_, user, _, inode = row.split(maxsplit=7)[:7]
                return inode != "0" and int(user) in ids  # A socket that was closed may be listed as root's.
    return False


def _as_listed(address: Address, table: str) -> str:
    """Java reaches an IPv4 address from an IPv6 socket, which lists it as mapped."""
    host, port = address
    if ":" in host or table == "tcp6":
        packed = socket.inet_pton(socket.AF_INET6, host if ":" in host else f"::ffff:{host}")
    else:
        packed = socket.inet_aton(host)
    return "".join(f"{word:08X}" for (word,) in struct.iter_unpack("I", packed)) + f":{port:04X}"

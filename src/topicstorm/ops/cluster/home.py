"""Where the local cluster keeps its files, and which ports it uses."""

import os
import socket
from pathlib import Path
from typing import Self

import msgspec

from topicstorm.core.errors import UsageError

LOOPBACK = "127.0.0.1"
SLOTS = 16


def default_home() -> Path:
    """The folder of the cluster's data, configuration and logs."""
    data = Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share")
    return Path(os.environ.get("TOPICSTORM_HOME") or data / "topicstorm").expanduser().resolve()


def cache_folder() -> Path:
    """The folder of the jars, which all of a user's clusters share."""
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser().resolve() / "topicstorm"


class Ports(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The port of each service. The defaults are the standard ones."""

    redis: int = 6379
    kafka: int = 9092
    kafka_controller: int = 9093
    zookeeper: int = 2181
    nimbus: int = 6627
    supervisor: int = 6628
    workers: tuple[int, ...] = tuple(range(6700, 6700 + SLOTS))

    @classmethod
    def free(cls) -> Self:
        """Ports that nothing listens on, below the range that the system hands to outgoing connections."""
        services = len(cls.__struct_fields__) - 1
        found: list[int] = []
        port = 10_000 + int.from_bytes(os.urandom(2)) % 20_000
        while len(found) < services + SLOTS:
            port += 1
            if is_free(port):
                found.append(port)
        return msgspec.convert(
            dict(zip(cls.__struct_fields__, [*found[:services], found[services:]], strict=True)), cls
        )

    @classmethod
    def load(cls, home: Path) -> Self:
        """The ports of the cluster in `home`, or the standard ones if it has never been started."""
        path = home / "ports.json"
        try:
            return msgspec.json.decode(path.read_bytes(), type=cls)
        except FileNotFoundError:
            return cls()
        except (OSError, msgspec.DecodeError) as error:
            raise UsageError(
                f"{path} cannot be read: {error}. Delete it to use the standard ports."
            ) from None

    def kept_or_free(self) -> Self:
        """An earlier move stands while its ports are unused, since other programs may have been told them."""
        *services, workers = msgspec.structs.astuple(self)
        return self if self != Ports() and all(map(is_free, [*services, *workers])) else self.free()

    def save(self, home: Path) -> None:
        draft = home / "ports.json.new"
        draft.write_bytes(msgspec.json.format(msgspec.json.encode(self)))
        draft.replace(home / "ports.json")


def is_free(port: int) -> bool:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)  # As the servers do.
        try:
            probe.bind((LOOPBACK, port))
        except OSError:
            return False
    return True

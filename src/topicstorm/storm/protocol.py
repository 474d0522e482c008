"""Storm's multilang protocol, for tuples of a megabyte."""

import os
import sys
from typing import Any, TypeVar

import msgspec
from pystorm.exceptions import StormWentAwayError
from pystorm.serializers.serializer import Serializer

from topicstorm.core.codec import zstd

BUFFER_BYTES = 1 << 16  # What a pipe holds.
Payload = TypeVar("Payload")


def encode(batch: object) -> bytes:
    """One value a tuple, which travels as base64: lists cannot cross between workers.

    The JVM's JSON costs several times as much a byte as compressing does.
    """
    return zstd.compress(msgspec.msgpack.encode(batch), level=1)


def decode(payload: str, kind: type[Payload]) -> Payload:
    return msgspec.msgpack.decode(zstd.decompress(msgspec.convert(payload, bytes)), type=kind)


class Pipes(Serializer):
    """pystorm's own goes through text streams and simplejson, which copy a tuple many times."""

    def __init__(self, reader_lock: Any, writer_lock: Any) -> None:
        # Whatever a library prints would break the protocol, so Storm gets standard output to itself.
        to_storm = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        from_storm = os.fdopen(os.dup(sys.stdin.fileno()), "rb", BUFFER_BYTES)
        super().__init__(from_storm, to_storm, reader_lock, writer_lock)

    def read_message(self) -> Any:
        lines: list[bytes] = []
        with self._reader_lock:
            for line in self.input_stream:
                if line == b"end\n":
                    return msgspec.json.decode(b"".join(lines))
                lines.append(line)
        raise StormWentAwayError

    def serialize_dict(self, message: dict[str, Any]) -> bytes:
        return msgspec.json.encode(message) + b"\nend\n"

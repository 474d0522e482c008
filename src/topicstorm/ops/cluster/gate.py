"""Redis's TCP port, for the accounts that are let in. Redis cannot tell them apart, so it has a Unix socket.

    python -m topicstorm.ops.cluster.gate PORT ACCOUNTS_FILE SOCKET COMMAND...

The process becomes COMMAND, and a child relays connections for as long as that lives.
"""

import os
import socket
import sys
from contextlib import suppress
from pathlib import Path
from threading import Thread

from topicstorm.core.accounts import is_allowed

_REFUSAL = (
    b"-DENIED This Redis is another account's. Its owner can run `topicstorm cluster up --allow YOU`\r\n"
)


def main(port: str, accounts: str, path: str, *command: str) -> None:
    listener = socket.create_server(("127.0.0.1", int(port)), backlog=511)
    has_ended, lives = os.pipe()
    if os.fork():
        os.set_inheritable(lives, True)
        os.execvp(command[0], command)
    os.close(lives)

    def accept() -> None:
        while True:
            with suppress(OSError, RuntimeError):  # Out of descriptors or threads, for now.
                Thread(target=_relay, args=(listener.accept()[0], Path(accounts), path), daemon=True).start()

    Thread(target=accept, daemon=True).start()
    os.read(has_ended, 1)


def _relay(client: socket.socket, accounts: Path, path: str) -> None:
    with suppress(OSError), client, socket.socket(socket.AF_UNIX) as server:
        if not is_allowed(
            client.getpeername(), client.getsockname(), set(map(int, accounts.read_text().split()))
        ):
            client.sendall(_REFUSAL)
            return
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        server.connect(path)
        answers = Thread(target=_copy, args=(server, client), daemon=True)
        answers.start()
        _copy(client, server)
        answers.join()


def _copy(source: socket.socket, target: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(1 << 16):
            target.sendall(data)
    with suppress(OSError):
        target.shutdown(socket.SHUT_WR)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Starts and ends the cluster's processes.

There are no pid files to go stale. A service is started with a mark in its environment, which its descendants
inherit and keep when they are orphaned, and only a process that bears the mark is ever signalled.
"""

import os
import signal
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

_MARK = "TOPICSTORM_SERVICE"
_GRACE_SECONDS = 15


def spawn(
    command: list[str], folder: Path, log: Path, environment: dict[str, str]
) -> subprocess.Popen[bytes]:
    """Start a process that belongs to `folder` and outlives this one."""
    with log.open("ab") as output:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env={**os.environ, **environment, _MARK: str(folder)},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    threading.Thread(target=process.wait, daemon=True).start()  # Leaves no zombie.
    return process


def family(folder: Path) -> list[psutil.Process]:
    """Every live process that was spawned for `folder`, or descends from one."""
    found = []
    for pid in psutil.pids():
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            if process.environ().get(_MARK) == str(folder):
                found.append(process)
    return found


def leader(folder: Path) -> psutil.Process | None:
    """The process that was spawned for `folder`, if it lives."""
    for process in family(folder):
        with suppress(ProcessLookupError):
            if os.getsid(process.pid) == process.pid:
                return process
    return None


def arguments(process: psutil.Process) -> list[str]:
    try:
        return process.cmdline()
    except psutil.Error:
        return []


def end(processes: list[psutil.Process], first_signal: signal.Signals) -> None:
    """Signal the processes and wait for them to end; kill those that will not."""
    for number in (first_signal, signal.SIGKILL):
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)  # psutil refuses if the pid has passed to another process.
        deadline = time.monotonic() + _GRACE_SECONDS
        while (processes := list(filter(_is_alive, processes))) and time.monotonic() < deadline:
            time.sleep(0.05)


def _is_alive(process: psutil.Process) -> bool:
    try:
        # A JVM shows as a zombie while its last threads still hold its ports.
        return process.is_running() and (
            process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
        )
    except psutil.NoSuchProcess:
        return False

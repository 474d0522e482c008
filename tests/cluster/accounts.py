"""Accounts that a test makes, and removes."""

import os
import secrets
import shutil
import subprocess
from contextlib import contextmanager

import pytest


@contextmanager
def new_account():
    """Its name, and the start of a command that runs as it."""
    if os.geteuid() or not (shutil.which("useradd") and shutil.which("setpriv")):
        pytest.skip("run as root on Linux, to make an account")
    name = f"topicstorm-{secrets.token_hex(3)}"
    subprocess.run(["useradd", "--no-create-home", "--no-user-group", name], check=True)
    # It may read any file, since Python and this checkout may lie in root's home. That opens no socket to it.
    reading = [f"--{kind}-caps=+dac_read_search" for kind in ("inh", "ambient")]
    try:
        yield name, ["setpriv", f"--reuid={name}", "--regid=65534", "--clear-groups", *reading]
    finally:
        subprocess.run(["userdel", "--force", name], check=True, capture_output=True)

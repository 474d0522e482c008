"""The package as a supervisor has it: installed in a virtualenv of its own."""

import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]


def install(source, virtualenv):
    """From a wheel of this source folder. uv stands in for pip, since it links packages from its cache."""
    if not (uv := Path(sys.executable).with_name("uv")).exists():
        pytest.skip("install uv beside this Python, as `make faults` does")
    if not virtualenv.exists():
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", virtualenv], check=True)
    command = [uv, "pip", "install", "--quiet", "--python", virtualenv, "--reinstall-package", "topicstorm"]
    command += ["--compile-bytecode", "--constraint", source / "constraints.txt", source]
    subprocess.run(command, check=True)
    return virtualenv / "bin" / "topicstorm"


def environment(virtualenv, nimbus, options):
    """A config.json's contents, as docs/deployment.md describes it."""
    place = {"virtualenv_root": str(virtualenv.parent), "virtualenv_name": virtualenv.name}
    ours = {f"topicstorm.{name}": value for name, value in options.items()}
    return {"envs": {"production": {"nimbus": nimbus, **place, "options": ours}}}

"""The programs and jars that the local cluster runs: found, or fetched once."""

import hashlib
import os
import re
import shutil
import subprocess
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from topicstorm.core.errors import ServiceError
from topicstorm.ops.cluster.home import cache_folder

STORM = ("org.apache.storm:storm-server:2.8.3",)
KAFKA = ("org.apache.kafka:kafka_2.13:4.3.1", "org.apache.logging.log4j:log4j-slf4j-impl:2.25.4")
_JAVA_VERSIONS = range(17, 23)  # Kafka needs 17; this Storm calls a security API that Java 23 turned off.
OLDEST_REDIS = (6, 2)

_INSTALL = {
    "java": "a JDK, version 17 or 21 (apt install openjdk-17-jdk-headless, or brew install openjdk@17), "
    "and set JAVA_HOME if it is not the default",
    "mvn": "Maven (apt install maven, or brew install maven)",
    "redis-server": "Redis 6.2 or newer (apt install redis-server, or brew install redis)",
}
_AGENT_SOURCE = Path(__file__).with_name("Loopback.java")
# On the boot class path, since Java's own sockets call it.
_MANIFEST = """Manifest-Version: 1.0
Premain-Class: Loopback
Boot-Class-Path: loopback.jar
Can-Retransform-Classes: true
"""


def jdk_tool(name: str) -> str:
    """The path that Storm itself would choose for a worker: under JAVA_HOME, or else on PATH."""
    home = os.environ.get("JAVA_HOME")
    return f"{home}/bin/{name}" if home else name


def _version(program: str) -> tuple[int, ...]:
    if not shutil.which(program):
        return (0, 0)
    output = subprocess.run([program, "--version"], capture_output=True, text=True, check=False).stdout
    found = re.search(r"(\d+)(?:\.(\d+))?", output)
    return tuple(map(int, found.groups("0"))) if found else (0, 0)


def what_to_install(java: bool = True) -> str | None:
    """A sentence that starts with "install", if a program is missing. Without `java`, Redis is enough."""
    present = {"redis-server": _version("redis-server") >= OLDEST_REDIS}
    if java:
        compiler = _agent_folder().exists() or bool(shutil.which(jdk_tool("javac")))
        present["java"] = compiler and _version(jdk_tool("java"))[0] in _JAVA_VERSIONS
        present["mvn"] = is_fetched() or bool(shutil.which("mvn"))
    missing = [_INSTALL[program] for program, found in present.items() if not found]
    return "install " + "; and ".join(missing) if missing else None


def jar_folder(artifacts: tuple[str, ...]) -> Path:
    return cache_folder() / artifacts[0].split(":", 1)[1].replace(":", "-")


def _agent_folder() -> Path:
    return cache_folder() / f"loopback-{hashlib.sha256(_AGENT_SOURCE.read_bytes()).hexdigest()[:12]}"


def agent_jar() -> Path:
    return _agent_folder() / "loopback.jar"


def is_fetched() -> bool:
    return jar_folder(STORM).exists() and jar_folder(KAFKA).exists()


def fetch() -> None:
    """Fill the cache with whatever it lacks."""
    _build_once(jar_folder(STORM), lambda folder: _resolve(STORM, folder))
    _build_once(jar_folder(KAFKA), lambda folder: _resolve(KAFKA, folder))
    _build_once(_agent_folder(), _compile_agent)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other processes that lock `folder` waiting."""
    import fcntl  # Windows lacks it, and only the local cluster needs it.

    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = (folder / "lock").open("w")
    except OSError as error:
        raise ServiceError(
            f"Cannot write in {folder}: {error.strerror}. "
            "TOPICSTORM_HOME moves the cluster's data, and XDG_CACHE_HOME its jars."
        ) from None
    with lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _build_once(target: Path, build: Callable[[Path], None]) -> None:
    """`target` appears whole or not at all, so an interrupted download is never taken for a finished one."""
    if target.exists():
        return
    with locked(target.parent), tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        if not target.exists():
            draft = Path(scratch, "draft")
            draft.mkdir()
            build(draft)
            draft.rename(target)


def _resolve(artifacts: tuple[str, ...], folder: Path) -> None:
    coordinates = "<groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version>"
    dependencies = "".join(f"<dependency>{coordinates.format(*a.split(':'))}</dependency>" for a in artifacts)
    (folder / "pom.xml").write_text(
        f"<project><modelVersion>4.0.0</modelVersion>{coordinates.format('topicstorm', 'cluster', 1)}"
        f"<packaging>pom</packaging><dependencies>{dependencies}</dependencies></project>"
    )
    goal = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
    command = ["mvn", "--batch-mode", "--quiet", "--strict-checksums", goal, "-DoutputDirectory=."]
    _run(command, folder, f"Maven could not fetch {artifacts[0]}. Check the network and ~/.m2/settings.xml")


def _compile_agent(folder: Path) -> None:
    exports = "--add-exports=java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED"
    command = [jdk_tool("javac"), "-source", "17", "-target", "17", exports, "-d", ".", str(_AGENT_SOURCE)]
    _run(command, folder, f"javac could not compile {_AGENT_SOURCE}. Install {_INSTALL['java']}")
    with zipfile.ZipFile(folder / agent_jar().name, "w") as jar:
        jar.writestr("META-INF/MANIFEST.MF", _MANIFEST)
        for compiled in folder.glob("*.class"):
            jar.write(compiled, compiled.name)


def _run(command: list[str], folder: Path, failure: str) -> None:
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if result.returncode:
        cause = (result.stdout + result.stderr).strip().partition("\n")[0]
        raise ServiceError(f"{failure}. It said: {cause}")

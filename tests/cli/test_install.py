import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_wheel_holds_every_file_of_the_package(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True
    )
    [wheel] = tmp_path.glob("*.whl")
    files = (path for path in (ROOT / "src").rglob("*") if path.is_file() and path.suffix != ".pyc")
    assert {path.relative_to(ROOT / "src").as_posix() for path in files} <= set(
        zipfile.ZipFile(wheel).namelist()
    )


def test_doctor_loads_without_fcntl():
    code = "import sys; sys.modules['fcntl'] = None; import topicstorm.ops.cluster.checks"
    subprocess.run([sys.executable, "-c", code], check=True)

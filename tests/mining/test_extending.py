import os
import re
import subprocess
import sys
from pathlib import Path

from tests.support import read_lines, records, topicstorm, write_lines

PAGE = Path(__file__).parents[2] / "docs" / "extending.md"


def test_the_documented_miner_installs_and_runs(tmp_path):
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", PAGE.read_text(), re.DOTALL))
    (tmp_path / "nmf_miner.py").write_text(blocks["python"])
    (tmp_path / "pyproject.toml").write_text(blocks["toml"])
    install = ["install", "--quiet", "--no-index", "--no-build-isolation", "--target", "site", "."]
    subprocess.run([sys.executable, "-m", "pip", *install], cwd=tmp_path, check=True)
    options = ("run", write_lines(tmp_path / "posts.jsonl", records(1, 600)), "--miner", "nmf", "--topics", 5)
    assert "not installed" in topicstorm(*options, status=2).stderr
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    topicstorm(*options, "--window", "1h", "--out", tmp_path / "out", env=environment)
    tags = {topic["hashtags"][0] for topic in read_lines(tmp_path / "out" / "topics.jsonl")}
    assert tags == {"stormwatch", "railstrike", "cupfinal", "newexhibition", "mayorvote"}

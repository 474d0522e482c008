"""The real topology, on a Storm cluster that config.json names, with a secured Kafka and Redis."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.cluster.fixtures import eventually
from tests.cluster.secured import PASSWORD
from topicstorm.ops.environments import find_deployment
from topicstorm.sources.kafka import Broker
from topicstorm.storm import nimbus

ROOT = Path(__file__).parents[2]
PYTHON_HOME = Path(sys.prefix)
POSTS = 300
OWN_SETTINGS = {"topology.message.timeout.secs": 44, "topology.worker.childopts": "-Xmx700m"}


class Project:
    """A folder laid out as this repository is, whose one environment has its own topic and Redis database."""

    def __init__(self, folder, nimbus_address, options):
        self.folder, self.said = folder, ""
        shutil.copytree(ROOT / "topologies", folder / "topologies")
        shutil.copy(ROOT / "project.clj", folder)
        (folder / "src").symlink_to(ROOT / "src")
        config = json.loads((ROOT / "config.json").read_text())
        environment = config["envs"]["production"] | {
            "nimbus": nimbus_address,
            "virtualenv_root": str(PYTHON_HOME.parent),
            "virtualenv_name": PYTHON_HOME.name,
            "log": {"level": "debug"},
            "options": options | {"pystorm.log.level": "debug"},
        }
        (folder / "config.json").write_text(json.dumps(config | {"envs": {"staging": environment}}))

    def run(self, program, *arguments, status=0):
        lein = {"LEIN_ROOT": "yes", "LEIN_OFFLINE": "yes", "LEIN_HOME": str(self.folder / "lein")}
        command = [PYTHON_HOME / "bin" / program, *arguments]
        result = subprocess.run(
            command, cwd=self.folder, env=os.environ | lein, capture_output=True, text=True, timeout=300
        )
        self.said += result.stdout + result.stderr
        assert result.returncode == status, self.said


@pytest.mark.parametrize(("program", "database"), [("topicstorm", 1), ("sparse", 2)])
def test_posts_are_counted_and_the_password_shows_nowhere(cluster, servers, tmp_path, program, database):
    if program == "sparse" and not shutil.which("lein"):
        pytest.skip("install leiningen")
    redis_url = servers.options["redis_url"].removesuffix("0") + str(database)
    options = servers.conf(topic=f"posts.{program}", redis_url=redis_url.replace("://", "://topicstorm@"))
    project = Project(tmp_path, cluster.deployment.nimbus, options | OWN_SETTINGS)
    administrator = servers.deployment().open_redis()
    administrator.acl_log_reset()
    deployment = find_deployment(tmp_path / "config.json")
    posts = [
        {"id": str(n), "created_at": f"2020-01-01T10:{n % 60:02}:00Z", "text": "river flood warning"}
        for n in range(POSTS)
    ]
    (tmp_path / "posts.jsonl").write_text("".join(json.dumps(post) + "\n" for post in posts))
    try:
        if program == "sparse":
            project.run("sparse", "submit")
            assert nimbus.describe(deployment)
        project.run("topicstorm", "submit", "--window", "1h")  # After sparse, this only adds the task.
        project.run("topicstorm", "produce", "posts.jsonl")
        with Broker(deployment) as broker:
            broker.send([b"{not json"])
            project.run("topicstorm", "export", "--wait", "--out", "out")
            eventually(lambda: any(broker.committed("topicstorm.task.default", broker.topic).values()))
        if program == "topicstorm":
            for command in ("doctor", "status", "dead-letters --replay", "tasks delete default --yes"):
                project.run("topicstorm", *command.split())
        heaps = [
            [word for word in psutil.Process(pid).cmdline() if word.startswith("-Xmx")][-1]
            for pid in cluster.worker_pids()
        ]
        assert nimbus.describe(deployment).workers == 2
        with nimbus.connect(deployment) as client:
            topologies = client.getClusterInfo().topologies
            visible = str([json.loads(client.getTopologyConf(each.id)) for each in topologies])
    finally:
        nimbus.kill(deployment)
        eventually(lambda: not cluster.worker_pids())

    assert json.loads((tmp_path / "out/summary.json").read_text())["used"] == POSTS
    assert {refusal["object"] for refusal in administrator.acl_log(100)} == {"info"}
    assert "'topology.message.timeout.secs': 44" in visible
    assert heaps.count("-Xmx700m") == 2
    assert deployment.kafka_password in visible
    assert PASSWORD not in visible + project.said
    files = [path for folder in (cluster.home / "logs", tmp_path / "out") for path in folder.rglob("*")]
    assert any(path.name == "worker.log" for path in files)
    assert [path for path in files if path.is_file() and PASSWORD.encode() in path.read_bytes()] == []


def test_sparse_refuses_a_password_that_is_written_out(cluster, tmp_path):
    project = Project(tmp_path, cluster.deployment.nimbus, {"topicstorm.redis_password": PASSWORD})
    project.run("sparse", "submit", status=1)
    assert "holds a password" in project.said
    assert PASSWORD not in project.said

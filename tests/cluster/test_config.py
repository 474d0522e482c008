import json
import re
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from topicstorm.core.deployment import PREFIX, Deployment, redact
from topicstorm.core.errors import UsageError
from topicstorm.ops.cluster.home import Ports
from topicstorm.ops.environments import find_deployment

ROOT = Path(__file__).parents[2]
SECRET = "hunter2-5be1"


def write_config(folder, **options):
    options = {"kafka_servers": "kafka.example:9092", "redis_url": "redis://redis.example"} | options
    environment = {"nimbus": "nimbus.example", "options": {PREFIX + k: v for k, v in options.items()}}
    path = folder / "config.json"
    path.write_text(json.dumps({"envs": {"staging": environment}}))
    return path


@pytest.mark.parametrize("content", [None, '{"theme": "dark"}', (ROOT / "config.json").read_text()])
def test_with_no_options_the_local_cluster_is_found_on_its_own_ports(tmp_path, monkeypatch, content):
    monkeypatch.setenv("TOPICSTORM_HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    Ports(nimbus=16627, redis=16379).save(tmp_path)
    if content:
        Path("config.json").write_text(content)
    deployment = find_deployment()
    assert (deployment.nimbus, deployment.redis_url) == ("127.0.0.1:16627", "redis://127.0.0.1:16379/0")


def test_workers_find_the_deployment_that_was_submitted():
    submitted = find_deployment(ROOT / "config.json", "production")
    assert submitted.worker_command == "/opt/topicstorm/bin/streamparse_run"
    found = Deployment.from_storm_conf(json.loads(json.dumps(submitted.storm_conf())))
    assert found.storm_conf() == submitted.storm_conf()


def test_an_unknown_environment_is_refused_with_the_known_ones(tmp_path):
    assert find_deployment(write_config(tmp_path)).environment == "staging"
    with pytest.raises(UsageError, match="Choose from staging"):
        find_deployment(write_config(tmp_path), "production")


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ({"redis_password": SECRET}, "env:VARIABLE"),
        ({"kafka_pasword": SECRET}, "Choose from"),
        ({"redis_url": f"redis://:{SECRET}@redis.example"}, "redis_password"),
        ({"redis_url": f"redis://redis.example?password={SECRET}"}, "redis_password"),
        ({"redis_password": "file:secrets/redis"}, "whole path"),
        ({"kafka_username": "analyst"}, "together"),
        ({"kafka_ca_file": "/ca.pem"}, "kafka_tls"),
        ({"redis_ca_file": "/ca.pem"}, "rediss://"),
        ({"kafka_tls": "yes"}, "kafka_tls"),
    ],
)
def test_a_wrong_option_is_refused_without_its_secret(tmp_path, options, remedy):
    with pytest.raises(UsageError, match=remedy) as refusal:
        find_deployment(write_config(tmp_path, **options))
    assert SECRET not in str(refusal.value)


@pytest.mark.parametrize("content", ["{", "[]", '{"envs": {"a": 1}}', '{"envs": {"a": {}}}', "\udcff"])
def test_a_broken_file_is_refused_by_name(tmp_path, content):
    path = tmp_path / "broken.json"
    path.write_text(content, errors="surrogateescape")
    with pytest.raises(UsageError, match=r"broken\.json"):
        find_deployment(path)


@settings(derandomize=True)
@given(st.text(st.characters(min_codepoint=33, max_codepoint=126), min_size=1, max_size=30))
def test_a_password_in_a_url_is_hidden(password):
    assert redact(f"at redis://me:{password}@host:1/0") == "at redis://me:***@host:1/0"


def test_compose_publishes_on_loopback_only_and_checks_every_service():
    services = yaml.safe_load((ROOT / "docker/compose.yaml").read_text())["services"]
    assert {port.split(":")[0] for each in services.values() for port in each.get("ports", [])} == {
        "127.0.0.1"
    }
    assert all("healthcheck" in each and "network_mode" not in each for each in services.values())
    assert "ports" not in services["nimbus"]
    assert not services["supervisor"].keys() & {"container_name", "hostname", "ports", "volumes"}

    deployment = find_deployment(ROOT / "docker/config.json")
    assert deployment.kafka_servers in services["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"]


def test_the_image_and_compose_get_every_file_that_they_name():
    docker = ROOT / "docker"
    steps = (docker / "Dockerfile").read_text().splitlines()
    copies = [step.split()[1:] for step in steps if step.startswith("COPY") and "--from" not in step]
    admitted = re.findall(r"^!(.+)", (docker / "Dockerfile.dockerignore").read_text(), re.MULTILINE)
    assert {source for copy in copies for source in copy[:-1]} == set(admitted)
    assert all((ROOT / source).exists() for source in admitted)
    logging = yaml.safe_load((docker / "storm.yaml").read_text())["storm.log4j2.conf.dir"]
    assert {f"{logging}/cluster.xml", f"{logging}/worker.xml"} <= {copy[-1] for copy in copies}

    compose = yaml.safe_load((docker / "compose.yaml").read_text())
    assert "configs" not in compose  # Their inline content needs Compose 2.23.1.
    mounts = {
        mount.split(":")[0] for each in compose["services"].values() for mount in each.get("volumes", [])
    }
    assert all((docker / source).exists() for source in mounts - compose["volumes"].keys())

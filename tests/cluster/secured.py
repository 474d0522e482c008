"""A real Kafka and Redis that ask for TLS, certificates and passwords, and allow what the manual lists."""

import re
import shutil
import subprocess
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import pytest
from kafka import KafkaAdminClient, admin

from tests.cluster.fixtures import require_programs
from topicstorm.core.deployment import PREFIX, Deployment
from topicstorm.ops.cluster.home import LOOPBACK, Ports
from topicstorm.ops.cluster.local import LocalCluster

USER = "analyst"
PASSWORD = "correct-horse-7f3a"
LISTENERS = ("SSL", "SASL_SSL", "SASL_PLAINTEXT")
MANUAL = Path(__file__).parents[2] / "docs/deployment.md"


@dataclass
class SecuredServers:
    """`options` are the `topicstorm.*` options that reach Kafka by SCRAM over TLS, and Redis over TLS."""

    options: dict
    kafka: dict  # An address for each of LISTENERS.
    certificate: str
    key: str
    other_certificate: str

    def conf(self, **changes):
        options = self.options | changes
        return {PREFIX + name: value for name, value in options.items() if value is not None}

    def deployment(self, **changes):
        return Deployment.from_storm_conf(self.conf(**changes))


def make_certificate(path):
    """Self-signed, so it is its own authority, and good for 127.0.0.1 only."""
    key = path.with_suffix(".key")
    command = ["openssl", "req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    command += ["-subj", f"/CN={path.stem}", "-addext", f"subjectAltName=IP:{LOOPBACK}"]
    command += ["-addext", "keyUsage=digitalSignature,keyCertSign", "-keyout", key, "-out", path]
    subprocess.run(command, check=True, capture_output=True)
    return path, key


def extend(cluster, name, file, lines, **changes):
    """In both servers' files, a later line overrides an earlier one."""
    service = cluster.services[name]
    files = service.files | {file: service.files[file] + "\n".join(lines) + "\n"}
    cluster.services[name] = replace(service, files=files, **changes)


def secure_kafka(cluster, addresses, certificate, key):
    keystore = certificate.with_name("keystore.pem")
    keystore.write_text(key.read_text() + certificate.read_text())
    security = "org.apache.kafka.common.security"
    listeners = {
        "PLAINTEXT": cluster.deployment.kafka_servers,
        "CONTROLLER": f"{LOOPBACK}:{cluster.ports.kafka_controller}",
        **addresses,
    }
    lines = [
        "listeners=" + ",".join(f"{name}://{address}" for name, address in listeners.items()),
        "listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,"
        + ",".join(f"{name}:{name}" for name in LISTENERS),
        *("ssl.keystore.type=PEM", f"ssl.keystore.location={keystore}"),
        *("ssl.truststore.type=PEM", f"ssl.truststore.location={certificate}"),
        "listener.name.ssl.ssl.client.auth=required",
        "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users=User:ANONYMOUS;User:CN=server",
        "listener.name.sasl_ssl.sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
        "listener.name.sasl_plaintext.sasl.enabled.mechanisms=PLAIN",
    ]
    for listener in ("sasl_ssl", "sasl_plaintext"):
        plain = f'{security}.plain.PlainLoginModule required user_{USER}="{PASSWORD}";'
        lines.append(f"listener.name.{listener}.plain.sasl.jaas.config={plain}")
    first_command = list(cluster.services["kafka"].first_command)
    for mechanism in ("SCRAM-SHA-256", "SCRAM-SHA-512"):
        scram = f"{security}.scram.ScramLoginModule required;"
        lines.append(f"listener.name.sasl_ssl.{mechanism.lower()}.sasl.jaas.config={scram}")
        first_command += ["--add-scram", f"{mechanism}=[name={USER},password={PASSWORD}]"]
    extend(cluster, "kafka", "kafka.properties", lines, first_command=first_command)


def grant_kafka(address):
    rows = re.findall(r"^\| (Topic|Group)s that start with `(.+?)` \| (.+?) \|", MANUAL.read_text(), re.M)
    acls = [
        admin.ACL(
            f"User:{USER}",
            "*",
            admin.ACLOperation[operation.upper()],
            admin.ACLPermissionType.ALLOW,
            admin.ResourcePattern(
                admin.ResourceType[kind.upper()], prefix, admin.ACLResourcePatternType.PREFIXED
            ),
        )
        for kind, prefix, operations in rows
        for operation in operations.split(", ")
    ]
    with closing(KafkaAdminClient(bootstrap_servers=address)) as client:
        assert not client.create_acls(acls)["failed"]


def secure_redis(cluster, certificate, key):
    lines = ["port 0", f"tls-port {cluster.ports.supervisor}", f"requirepass {PASSWORD}"]
    lines += [f"tls-cert-file {certificate}", f"tls-key-file {key}", f"tls-ca-cert-file {certificate}"]
    [rules] = re.findall(r"^ACL SETUSER (.+)", MANUAL.read_text(), re.M)
    extend(cluster, "redis", "redis.conf", [*lines, f"user {rules.replace('PASSWORD', PASSWORD)}"])


@contextmanager
def secured_servers(folder):
    require_programs()
    if not shutil.which("openssl"):
        pytest.skip("install openssl")
    certificate, key = make_certificate(folder / "server.pem")
    other_certificate, _ = make_certificate(folder / "other.pem")
    (folder / "password").write_text(PASSWORD + "\n")
    cluster = LocalCluster(folder / "home", Ports.free())
    # No Storm runs here, so its ports are spare.
    addresses = {
        name: f"{LOOPBACK}:{port}" for name, port in zip(LISTENERS, cluster.ports.workers, strict=False)
    }
    options = {
        "kafka_servers": addresses["SASL_SSL"],
        "kafka_tls": True,
        "kafka_ca_file": str(certificate),
        "kafka_sasl_mechanism": "SCRAM-SHA-512",
        "kafka_username": USER,
        "kafka_password": f"file:{folder / 'password'}",
        "redis_url": f"rediss://{LOOPBACK}:{cluster.ports.supervisor}/0",
        "redis_password": f"file:{folder / 'password'}",
        "redis_ca_file": str(certificate),
        "redis_cert_file": str(certificate),
        "redis_key_file": str(key),
    }
    servers = SecuredServers(options, addresses, str(certificate), str(key), str(other_certificate))
    secure_kafka(cluster, addresses, certificate, key)
    secure_redis(cluster, certificate, key)
    open_listener, cluster.deployment = cluster.deployment.kafka_servers, servers.deployment()
    try:
        cluster.start("redis", "kafka")
        grant_kafka(open_listener)
        yield servers
    finally:
        cluster.kill("kafka")
        cluster.kill("redis")

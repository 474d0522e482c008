"""What `topicstorm doctor` checks: each server's connection, version and settings, and each task's state."""

import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from logging.handlers import BufferingHandler
from typing import Any, Literal

from kafka import KafkaAdminClient
from kafka.errors import KafkaError, TopicAuthorizationFailedError
from redis import ReadOnlyError, RedisError, ResponseError

from topicstorm.core.deployment import LOCAL, PREFIX, Deployment, redact
from topicstorm.core.errors import TopicstormError
from topicstorm.core.failures import PERMISSIONS
from topicstorm.ops.cluster.programs import OLDEST_REDIS, what_to_install
from topicstorm.sources.kafka import Broker
from topicstorm.store.tasks import Tasks
from topicstorm.storm import nimbus
from topicstorm.stream.condition import diagnose, require_same_topic
from topicstorm.stream.ledger import Ledger

KAFKA_SECONDS = 5  # The client retries until then, whatever the cause.
_FULL_SHARE = 0.9

Level = Literal["ok", "warning", "failed"]
Steps = Iterator[tuple[Level, str]]

# The first remedy whose words occur in a client's error. {0} starts the names of the server's options.
_REMEDIES = (
    (("mismatch",), "Connect by a name that the server's certificate holds"),
    (("certificate_verify_failed",), "Set {0}_ca_file to the authority that signed the server's certificate"),
    (("certificate_required", "bad_certificate"), "Set {0}_cert_file and {0}_key_file"),
    (("pem", "x509"), "Give {0}_ca_file, {0}_cert_file and {0}_key_file as unencrypted PEM"),
    # Before "mechanism", which a broker also names when it refuses a password.
    (("invalid credentials", "invalid username"), "Check {0}_password and the user's name"),
    (("noperm", "no permissions", "authorizationfailed"), PERMISSIONS.rstrip(".")),
    (("mechanism",), "Set {0}_sasl_mechanism to one that the broker enables"),
    (("auth", "password"), "Check {0}_password and the user's name"),
)
_ADDRESS_OPTIONS = {"kafka": "kafka_servers", "redis": "redis_url"}


@dataclass(frozen=True)
class Finding:
    level: Level
    subject: str
    text: str


def examine(deployment: Deployment) -> Iterator[Finding]:
    if deployment.environment == LOCAL and (advice := what_to_install()):
        yield Finding("failed", "programs", f"To run the local cluster, {advice}.")
    subjects, reached = ("kafka", "redis", "storm"), set()
    with ThreadPoolExecutor() as pool:
        for findings in pool.map(lambda subject: check(deployment, subject), subjects):
            reached |= {finding.subject for finding in findings if finding.level == "ok"}
            yield from findings
    if "redis" in reached:
        yield from check(deployment, "task")
    if {"redis", "kafka"} <= reached:
        yield from check(deployment, "topic")


def check(deployment: Deployment, subject: str) -> list[Finding]:
    """The findings about one of `_CHECKS`."""
    steps = _CHECKS[subject](deployment)
    findings = []
    try:
        for level, text in steps:
            findings.append(Finding(level, subject, redact(text)))
    except TopicstormError as error:
        findings.append(Finding("failed", subject, str(error)))
    except (KafkaError, RedisError, OSError) as error:
        cause = redact(str(error)).rstrip(".")
        remedy = _remedy(deployment, subject if subject in _ADDRESS_OPTIONS else "redis", cause)
        findings.append(Finding("failed", subject, f"{cause}. {remedy}."))
    return findings


def _remedy(deployment: Deployment, subject: str, cause: str) -> str:
    cause = cause.lower()
    if "no master found" in cause:
        return f"Check {PREFIX}redis_sentinels and redis_sentinel_password, and the name in redis_url"
    if any(words in cause for words in ("refused", "not known", "resolution", "unreachable", "no route")):
        if deployment.environment == LOCAL:
            return "Run `topicstorm cluster up`"
        return f"Check {PREFIX}{_ADDRESS_OPTIONS[subject]}, and that the server is up"
    for signs, remedy in _REMEDIES:
        if any(sign in cause for sign in signs):
            return remedy.format(PREFIX + subject)
    # The server hung up. Kafka does so after a failed sign-in too, and the client then drops its answer.
    if subject == "redis" and deployment.redis_url.startswith("rediss://"):
        return f"Check that the port speaks TLS. If it asks for a certificate, set {PREFIX}redis_cert_file"
    if subject == "redis":
        return f"Check the port. If it speaks TLS, start {PREFIX}redis_url with rediss://"
    listener = f"that {PREFIX}kafka_tls and kafka_sasl_mechanism match the broker's listener"
    if deployment.kafka_password:
        return f"Check {PREFIX}kafka_username and kafka_password, and {listener}"
    return f"Check {listener}, and kafka_cert_file if it asks for a certificate"


def _check_kafka(deployment: Deployment) -> Steps:
    with _kafka_admin(deployment) as admin:
        brokers = admin.describe_cluster()["brokers"]
        version = admin.get_broker_version_data(brokers[0]["broker_id"]).broker_version
        addresses = ", ".join(f"{broker['host']}:{broker['port']}" for broker in brokers)
        yield "ok", f"Kafka {'.'.join(map(str, version))} at {addresses}"
        for topic in admin.describe_topics([deployment.topic, deployment.dead_letter_topic]):
            allowed = set(topic.get("authorized_operations") or ("READ", "WRITE"))  # Old brokers do not say.
            if topic["error_code"] == TopicAuthorizationFailedError.errno or {"READ", "WRITE"} - allowed:
                yield "failed", f"This user may not read and write {topic['name']}. {PERMISSIONS}"
            elif topic["partitions"]:
                yield "ok", f"{topic['name']} has {len(topic['partitions'])} partitions"
            else:
                yield "warning", f"{topic['name']} does not exist yet. `topicstorm submit` creates it."
    if deployment.kafka_sasl_mechanism == "PLAIN" and not deployment.kafka_tls:
        yield "warning", f"The password travels unencrypted. Set {PREFIX}kafka_tls, or use SCRAM."


@contextmanager
def _kafka_admin(deployment: Deployment) -> Iterator[Any]:
    """kafka-python raises the same timeout for every failure to connect, and only logs the cause."""
    timeouts = dict.fromkeys(("bootstrap_timeout_ms", "request_timeout_ms"), KAFKA_SECONDS * 1000)
    log = BufferingHandler(capacity=10_000)
    log.setLevel(logging.WARNING)
    logging.getLogger("kafka").addHandler(log)
    try:
        with closing(KafkaAdminClient(**deployment.kafka_options() | timeouts)) as admin:
            yield admin
    except KafkaError as error:
        causes = [
            value for record in log.buffer for value in record.args or () if isinstance(value, Exception)
        ]
        raise ConnectionError(f"{deployment.kafka_servers}: {(causes or [error])[0]}") from None
    finally:
        logging.getLogger("kafka").removeHandler(log)


def _check_redis(deployment: Deployment) -> Steps:
    with deployment.open_redis() as client:
        try:
            info: Any = client.info()
        except ResponseError:
            info = {}
        yield "ok", f"Redis {info.get('redis_version', 'of unknown version')} at {deployment.redis_url}"
        if info.get("cluster_enabled") or not _takes_transactions(client):
            yield (
                "failed",
                f"This is a replica or a Redis Cluster node. Point {PREFIX}redis_url at a primary.",
            )
    if not info:
        yield "warning", "Redis refuses INFO. See for yourself that it has appendonly yes and noeviction."
        return
    if tuple(map(int, str(info["redis_version"]).split(".")[:2])) < OLDEST_REDIS:
        yield "failed", "This Redis is too old. Upgrade it to {}.{} or newer.".format(*OLDEST_REDIS)
    if info["maxmemory_policy"] != "noeviction":
        yield "failed", "Redis may evict results and offsets. Set maxmemory-policy to noeviction."
    if not info["aof_enabled"]:
        yield "warning", "A restart of Redis loses what came after its last snapshot. Set appendonly to yes."
    if 0 < info["maxmemory"] * _FULL_SHARE < info["used_memory"]:
        yield "warning", f"Redis is over {_FULL_SHARE:.0%} full. Raise its maxmemory, or delete a task."


def _takes_transactions(client: Any) -> bool:
    """It tries each kind of command that the workers need, and changes nothing."""
    keys = "topicstorm:doctor", "topicstorm:doctor:second"
    client.time()
    client.eval("return redis.call('HGETALL', KEYS[1])", 1, keys[0])
    try:
        client.unlink(*keys)
    except ReadOnlyError:
        return False
    client.transaction(lambda pipe: pipe.multi(), *keys)
    return True


def _check_tasks(deployment: Deployment) -> Steps:
    with deployment.open_redis() as client:
        for name in sorted(one.task.name for one in Tasks(client).of_topology(deployment.topology_name)):
            condition = diagnose(Ledger(client, name))
            level: Level = "failed" if condition.is_fault else "warning" if condition.cause else "ok"
            yield level, f"{name}: {condition.state}. {condition.advice}".strip()


def _check_topic(deployment: Deployment) -> Steps:
    with deployment.open_redis() as client, Broker(deployment) as broker, suppress(KafkaError):
        require_same_topic(client, deployment, broker.offsets())
    yield from ()


def _check_storm(deployment: Deployment) -> Steps:
    cluster = nimbus.survey(deployment)
    yield "ok", f"Storm {cluster.version} at {deployment.nimbus}, {cluster.free_slots} free slots"
    if not cluster.version.startswith("2."):
        yield "warning", "This version of Storm is untested. Use Storm 2."
    if not cluster.has_leader:
        yield "failed", "No Nimbus leads. Check that ZooKeeper is up."
    if not cluster.slots:
        yield "failed", "There is no worker slot. Start a supervisor."
    name = deployment.topology_name
    if (topology := nimbus.describe(deployment)) is None:
        yield "warning", f"{name} is not running. Run `topicstorm submit`."
    elif topology.status != "ACTIVE" or not topology.workers:
        state = f"{topology.status.lower()} on {topology.workers} workers"
        yield "warning", f"{name} is {state}. If that lasts, run `topicstorm kill` and submit it again."
    else:
        yield "ok", f"{name} is active on {topology.workers} workers"


_CHECKS = {
    "kafka": _check_kafka,
    "redis": _check_redis,
    "storm": _check_storm,
    "task": _check_tasks,
    "topic": _check_topic,
}

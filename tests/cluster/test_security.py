import logging
from contextlib import closing

import pytest
from kafka import KafkaConsumer, KafkaProducer, TopicPartition
from kafka.errors import SaslAuthenticationFailedError
from redis import RedisError

from tests.cluster.secured import PASSWORD
from topicstorm.core.failures import PERMISSIONS, explain
from topicstorm.ops.cluster import checks

NO_SASL = dict.fromkeys(("kafka_sasl_mechanism", "kafka_username", "kafka_password"))
NO_TLS = {"kafka_tls": False, "kafka_ca_file": None}
WRONG = "wrong-battery-91c2"


@pytest.mark.parametrize(
    "way", ["SCRAM-SHA-256", "SCRAM-SHA-512", "PLAIN", "PLAIN without TLS", "certificate"]
)
def test_a_post_travels_through_kafka_and_no_log_holds_the_password(servers, way, caplog):
    changes = {
        "PLAIN without TLS": NO_TLS
        | {"kafka_servers": servers.kafka["SASL_PLAINTEXT"], "kafka_sasl_mechanism": "PLAIN"},
        "certificate": NO_SASL
        | {
            "kafka_servers": servers.kafka["SSL"],
            "kafka_cert_file": servers.certificate,
            "kafka_key_file": servers.key,
        },
    }.get(way, {"kafka_sasl_mechanism": way})
    caplog.set_level(logging.DEBUG)
    caplog.set_level(logging.DEBUG, "kafka")
    options = servers.deployment(**changes).kafka_options()

    with closing(KafkaProducer(**options)) as producer:
        sent = producer.send("posts.secured", way.encode()).get(timeout=60)
    with closing(KafkaConsumer(**options, consumer_timeout_ms=60_000)) as consumer:
        consumer.assign([partition := TopicPartition("posts.secured", sent.partition)])
        consumer.seek(partition, sent.offset)
        assert next(consumer).value == way.encode()
    assert caplog.text
    assert PASSWORD not in caplog.text


def test_redis_takes_a_password_from_the_environment_over_tls(servers, monkeypatch):
    monkeypatch.setenv("SOME_PASSWORD", PASSWORD)
    with servers.deployment(redis_password="env:SOME_PASSWORD").open_redis() as client:
        assert client.echo("hello") == b"hello"


def faults(servers):
    plain_url = servers.options["redis_url"].replace("rediss", "redis")
    no_certificate = {"redis_cert_file": None, "redis_key_file": None}
    return {
        "kafka wrong password": ({"kafka_password": "env:WRONG"}, "kafka_password"),
        "kafka missing password": ({"kafka_password": "env:ABSENT"}, "env:ABSENT"),
        "kafka unknown authority": ({"kafka_ca_file": servers.other_certificate}, "kafka_ca_file to"),
        "kafka no authority": ({"kafka_ca_file": None}, "kafka_ca_file to"),
        "kafka key as authority": ({"kafka_ca_file": servers.key}, "PEM"),
        "kafka other name": (
            {"kafka_servers": servers.kafka["SASL_SSL"].replace("127.0.0.1", "localhost")},
            "name that the server's certificate holds",
        ),
        "kafka no tls": (NO_TLS, "kafka_tls"),
        "kafka no sasl": (NO_SASL, "kafka_sasl_mechanism"),
        "kafka no certificate": (NO_SASL | {"kafka_servers": servers.kafka["SSL"]}, "kafka_cert_file"),
        "kafka other mechanism": (
            NO_TLS | {"kafka_servers": servers.kafka["SASL_PLAINTEXT"]},
            "kafka_sasl_mechanism",
        ),
        "redis wrong password": ({"redis_password": "env:WRONG"}, "redis_password"),
        "redis no password": ({"redis_password": None}, "redis_password"),
        "redis unknown authority": ({"redis_ca_file": servers.other_certificate}, "redis_ca_file to"),
        "redis other name": (
            {"redis_url": servers.options["redis_url"].replace("127.0.0.1", "localhost")},
            "name that the server's certificate holds",
        ),
        "redis no certificate": (no_certificate, "redis_cert_file"),
        "redis no tls": (no_certificate | {"redis_url": plain_url, "redis_ca_file": None}, "rediss://"),
    }


def test_doctor_names_the_fix_for_each_fault_and_never_the_password(servers, monkeypatch, subtests):
    monkeypatch.setenv("WRONG", WRONG)
    for subject in ("kafka", "redis"):
        assert "failed" not in {finding.level for finding in checks.check(servers.deployment(), subject)}
    monkeypatch.setattr(checks, "KAFKA_SECONDS", 2)
    for name, (changes, remedy) in faults(servers).items():
        with subtests.test(name):
            [finding] = checks.check(servers.deployment(**changes), name.split()[0])
            assert finding.level == "failed"
            assert remedy in finding.text
            assert PASSWORD not in finding.text
            assert WRONG not in finding.text


def test_doctor_blames_the_password_also_when_the_refusal_comes_before_the_hang_up(servers, monkeypatch):
    def refuse(**_):
        raise SaslAuthenticationFailedError(
            "Authentication failed during authentication due to invalid credentials with SASL mechanism "
            "SCRAM-SHA-512"
        )

    monkeypatch.setattr(checks, "KafkaAdminClient", refuse)
    [finding] = checks.check(servers.deployment(), "kafka")
    assert "kafka_password" in finding.text


def test_a_missing_permission_is_named(servers):
    findings = checks.check(servers.deployment(topic="forbidden"), "kafka")
    assert [one.text for one in findings if one.level == "failed"] == [
        f"This user may not read and write forbidden. {PERMISSIONS}"
    ]
    servers.deployment().open_redis().execute_command(f"ACL SETUSER reader on >{PASSWORD} ~* +@read")
    reader = servers.deployment(redis_url=servers.options["redis_url"].replace("://", "://reader@"))
    last = checks.check(reader, "redis")[-1]
    assert (last.level, last.text.endswith(PERMISSIONS)) == ("failed", True)
    with pytest.raises(RedisError) as refusal:
        reader.open_redis().unlink("key")
    assert str(explain(refusal.value)).endswith(PERMISSIONS)

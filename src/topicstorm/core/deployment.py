"""Where Kafka, Storm and Redis are, and how to sign in to them.

A deployment is an environment of a streamparse config.json. Its `topicstorm.*` options travel to the workers
in the topology's configuration, which anyone who reaches Nimbus can read, so they only say where a secret is.
"""

from __future__ import annotations

import logging
import os
import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self
from urllib.parse import unquote, urlsplit

import msgspec

from topicstorm.core.errors import UsageError

if TYPE_CHECKING:
    import redis

    from topicstorm.core.failover import Locate

PREFIX = "topicstorm."
LOCAL = "local"
TIMEOUT_SECONDS = 10
SEED_SECONDS = 3  # For one of several servers that can each name the leader.

_URL_PASSWORD = re.compile(r"(://[^\s:/@]*:)(\S{1,512})(?=@)|([?&]\w*password=)([^\s&]+)")
_known_secrets: set[str] = set()


class Deployment(msgspec.Struct, frozen=True, kw_only=True):
    """Each field down to `redis_key_file` is the option `topicstorm.<field>`.

    A password field holds `env:NAME` or `file:PATH`, read in the process that connects.
    """

    kafka_servers: str
    redis_url: str
    topic: str = "posts"
    dead_letter_topic: str = "posts.rejected"
    topology_name: str = "topic_storm"  # `sparse submit` takes the name of the file in topologies/.
    kafka_tls: bool = False
    kafka_ca_file: str | None = None
    kafka_cert_file: str | None = None
    kafka_key_file: str | None = None
    kafka_sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] | None = None
    kafka_username: str | None = None
    kafka_password: str | None = None
    redis_password: str | None = None
    redis_sentinels: str | None = None  # With these, the host in `redis_url` is their name for the primary.
    redis_sentinel_password: str | None = None
    redis_ca_file: str | None = None
    redis_cert_file: str | None = None
    redis_key_file: str | None = None

    environment: str = LOCAL
    nimbus: str = ""
    worker_command: str = "streamparse_run"
    storm_options: dict[str, Any] = {}

    @classmethod
    def from_storm_conf(cls, conf: Mapping[str, Any], place: str = "the topology's configuration") -> Self:
        """The deployment that the `topicstorm.*` options among `conf` describe."""
        refuse_secrets(conf, place)
        options = _our_options(conf)
        for name in options:
            if name.startswith(("kafka", "redis")) and name not in _OPTIONS:
                raise UsageError(f"{place} has no option {PREFIX}{name}. Choose from {', '.join(_OPTIONS)}.")
        try:
            deployment = msgspec.convert({name: options[name] for name in _OPTIONS if name in options}, cls)
        except msgspec.ValidationError as error:
            raise UsageError(
                f"{place} has a wrong {PREFIX}* option: {error}. See docs/deployment.md."
            ) from None
        deployment._refuse_half_measures(place)
        return deployment

    def _refuse_half_measures(self, place: str) -> None:
        """An option that would be ignored must not let its author believe that a connection is protected."""
        sasl = (self.kafka_sasl_mechanism, self.kafka_username, self.kafka_password)
        paths = [getattr(self, name) for name in _OPTIONS if name.endswith("_file")]
        paths += [
            reference.removeprefix("file:")
            for reference in (self.kafka_password, self.redis_password, self.redis_sentinel_password)
            if reference and reference.startswith("file:")
        ]
        if relative := [path for path in paths if path and not Path(path).is_absolute()]:
            remedy = f"Write the whole path of {relative[0]}, since workers run in another folder"
        elif any(sasl) and not all(sasl):
            remedy = "Set kafka_sasl_mechanism, kafka_username and kafka_password together"
        elif (self.kafka_ca_file or self.kafka_cert_file) and not self.kafka_tls:
            remedy = "Set kafka_tls to true, or remove Kafka's certificates"
        elif (self.redis_ca_file or self.redis_cert_file) and not self.redis_url.startswith("rediss://"):
            remedy = "Start redis_url with rediss://, or remove Redis's certificates"
        elif self.redis_sentinel_password and not self.redis_sentinels:
            remedy = "Set redis_sentinels, or remove redis_sentinel_password"
        else:
            return
        raise UsageError(f"{place} has {PREFIX}* options that cannot work. {remedy}.")

    def storm_conf(self) -> dict[str, Any]:
        """What a topology must be submitted with, for `from_storm_conf` to find this deployment."""
        options = {PREFIX + name: getattr(self, name) for name in _OPTIONS}
        return self.storm_options | {key: value for key, value in options.items() if value is not None}

    def kafka_options(self) -> dict[str, Any]:
        """Keyword arguments for a kafka-python consumer, producer or admin client."""
        log = logging.getLogger("kafka")
        if self.kafka_password:  # At DEBUG, the client logs each request, its sign-in too.
            log.setLevel(max(log.getEffectiveLevel(), logging.INFO))
        protocol = "SSL" if self.kafka_tls else "PLAINTEXT"
        options = {
            "bootstrap_servers": [server.strip() for server in self.kafka_servers.split(",")],
            "bootstrap_timeout_ms": TIMEOUT_SECONDS * 1000,
            "security_protocol": f"SASL_{protocol}" if self.kafka_sasl_mechanism else protocol,
            "sasl_mechanism": self.kafka_sasl_mechanism,
            "sasl_plain_username": self.kafka_username,
            "sasl_plain_password": self._secret("kafka_password"),
            "ssl_cafile": self._file("kafka_ca_file"),
            "ssl_certfile": self._file("kafka_cert_file"),
            "ssl_keyfile": self._file("kafka_key_file"),
        }
        return {name: value for name, value in options.items() if value is not None}

    def open_redis(self) -> redis.Redis:
        files = {
            "ssl_ca_certs": self._file("redis_ca_file"),
            "ssl_certfile": self._file("redis_cert_file"),
            "ssl_keyfile": self._file("redis_key_file"),
        }
        tls: dict[str, Any] = {name: path for name, path in files.items() if path}
        locate = self._ask_sentinels(self.redis_sentinels, tls) if self.redis_sentinels else None
        return open_redis(self.redis_url, locate, password=self._secret("redis_password"), **tls)

    def _ask_sentinels(self, sentinels: str, tls: dict[str, Any]) -> Locate:
        from redis.sentinel import Sentinel

        options = {
            "password": self._secret("redis_sentinel_password"),
            "socket_timeout": SEED_SECONDS,
            "socket_connect_timeout": SEED_SECONDS,
            "retry": None,
            "ssl": self.redis_url.startswith("rediss://"),
        }
        addresses = parse_addresses(sentinels, 26379, f"{PREFIX}redis_sentinels")
        name = urlsplit(self.redis_url).netloc.rpartition("@")[2].partition(":")[0]  # In its own case.
        return partial(Sentinel(addresses, sentinel_kwargs=options | tls).discover_master, name)

    def _file(self, option: str) -> str | None:
        path: str | None = getattr(self, option)
        if path and not (Path(path).is_file() and os.access(path, os.R_OK)):
            raise UsageError(
                f"{PREFIX}{option} is {path}, which cannot be read. Put the file on this machine."
            )
        return path

    def _secret(self, option: str) -> str | None:
        reference: str | None = getattr(self, option)
        if reference is None:
            return None
        source, _, name = reference.partition(":")
        try:
            secret = os.environ[name] if source == "env" else Path(name).read_text("utf-8").rstrip("\r\n")
        except (KeyError, OSError, UnicodeError):
            secret = ""
        if not secret:
            raise UsageError(
                f"{PREFIX}{option} is {reference}, which is missing, empty or unreadable. "
                "Put the password there, on this machine and on every supervisor."
            )
        _known_secrets.add(secret)
        return secret


_OPTIONS = Deployment.__struct_fields__[: Deployment.__struct_fields__.index("environment")]


def _our_options(conf: Mapping[str, Any]) -> dict[str, Any]:
    return {key.removeprefix(PREFIX): value for key, value in conf.items() if key.startswith(PREFIX)}


def refuse_secrets(conf: Mapping[str, Any], place: str) -> None:
    for name, value in _our_options(conf).items():
        written_out = "password" in name and not re.fullmatch(r"env:\w+|file:.+", str(value))
        if written_out or _URL_PASSWORD.search(str(value)):
            option = name if written_out else "redis_password"
            raise UsageError(
                f"{PREFIX}{name} in {place} holds a password, which Storm would show to anyone. "
                f'Remove it, and set {PREFIX}{option} to "env:VARIABLE" or "file:/path".'
            )


def parse_addresses(text: str, default_port: int, place: str) -> list[tuple[str, int]]:
    parts = [address.strip().partition(":") for address in text.split(",")]
    if not all(host and (port or "0").isdecimal() and int(port or 0) <= 65535 for host, _, port in parts):
        raise UsageError(f'{place} is "{text}". Write "HOST" or "HOST:PORT", with commas between several.')
    return [(host, int(port or default_port)) for host, _, port in parts]


def redact(text: str) -> str:
    """`text` without the secrets that this process has read, and without passwords in URLs."""
    spellings = {form for secret in _known_secrets for form in (secret, repr(secret)[1:-1])}
    for secret in sorted(spellings, key=len, reverse=True):
        text = text.replace(secret, "***")
    return _URL_PASSWORD.sub(r"\1\3***", text)


def open_redis(url: str, locate: Locate | None = None, **options: Any) -> redis.Redis:
    """A client that returns bytes and never repeats a command: only the caller knows whether that is safe."""
    import redis
    from redis.backoff import NoBackoff
    from redis.retry import Retry

    from topicstorm.core.failover import following

    for _, in_address, _, in_query in _URL_PASSWORD.findall(url):
        _known_secrets.update({in_address or in_query, unquote(in_address or in_query)})
    try:
        client = redis.Redis.from_url(
            url,
            socket_connect_timeout=TIMEOUT_SECONDS,
            socket_timeout=TIMEOUT_SECONDS,
            retry=Retry(NoBackoff(), 0),
            **options,
        )
    except ValueError:
        raise UsageError(
            f'"{redact(url)}" is not a Redis URL. Write redis://HOST:PORT/DATABASE, or rediss:// for TLS.'
        ) from None
    pool = client.connection_pool
    pool.connection_class = following(pool.connection_class, locate)
    return client

"""Finding a deployment: an environment of a streamparse config.json, or else the local cluster."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from topicstorm.core.deployment import LOCAL, PREFIX, Deployment, refuse_secrets
from topicstorm.core.errors import UsageError
from topicstorm.ops.cluster.home import LOOPBACK, Ports, default_home


def local_options(ports: Ports) -> dict[str, Any]:
    return {
        f"{PREFIX}kafka_servers": f"{LOOPBACK}:{ports.kafka}",
        f"{PREFIX}redis_url": f"redis://{LOOPBACK}:{ports.redis}/0",
    }


def local_deployment(ports: Ports, options: Mapping[str, Any] = {}, place: str = LOCAL) -> Deployment:
    deployment = Deployment.from_storm_conf({**local_options(ports), **options}, place)
    return msgspec.structs.replace(
        deployment, nimbus=f"{LOOPBACK}:{ports.nimbus}", storm_options=dict(options)
    )


class _Environment(msgspec.Struct):
    """The keys of a streamparse environment that matter here."""

    nimbus: str = ""
    options: dict[str, Any] = {}
    use_virtualenv: bool = True
    virtualenv_root: str | None = None
    virtualenv_name: str | None = None


class _Config(msgspec.Struct):
    envs: dict[str, _Environment]


def find_deployment(config: Path | None = None, environment: str | None = None) -> Deployment:
    """An environment of `config` (default: ./config.json), or else the local cluster.

    With no name, it is the file's only environment, or else `local`.
    """
    path = config or Path("config.json")
    environments = _read_environments(path, required=config is not None)
    name = environment or (next(iter(environments)) if len(environments) == 1 else LOCAL)
    place = f'environment "{name}" of {path}'
    if name not in environments and (environments or name != LOCAL):
        remedy = f"Choose from {', '.join(environments)} with --environment"
        raise UsageError(f"There is no {place}. {remedy if environments else 'Name the file with --config'}.")
    chosen = environments.get(name, _Environment())
    if name == LOCAL:
        return local_deployment(Ports.load(default_home()), chosen.options, place)
    deployment = Deployment.from_storm_conf(chosen.options, place)
    command = deployment.worker_command
    if chosen.use_virtualenv and chosen.virtualenv_root:
        command = (
            f"{chosen.virtualenv_root}/{chosen.virtualenv_name or deployment.topology_name}/bin/{command}"
        )
    return msgspec.structs.replace(
        deployment,
        environment=name,
        nimbus=chosen.nimbus,
        worker_command=command,
        storm_options=chosen.options,
    )


def _read_environments(path: Path, required: bool) -> dict[str, _Environment]:
    """Unless the file is `required`, it may be absent or belong to some other program."""
    if not required and not path.exists():
        return {}
    try:
        document = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise UsageError(f"{path} cannot be read as JSON: {error}. See docs/deployment.md.") from None
    if not required and not (isinstance(document, dict) and "envs" in document):
        return {}
    return check_config(document, str(path))


def check_config(document: Any, place: str) -> dict[str, _Environment]:
    """The environments in a parsed config.json, none of which may hold a password."""
    try:
        environments = msgspec.convert(document, _Config).envs
    except msgspec.ValidationError as error:
        raise UsageError(f"{place} is not a streamparse config: {error}. See docs/deployment.md.") from None
    for name, environment in environments.items():
        refuse_secrets(environment.options, f'environment "{name}" of {place}')
    return environments

import json
import secrets

import pytest

from tests.support import topicstorm
from topicstorm.ops.environments import find_deployment
from topicstorm.storm import nimbus


class Site:
    """A config.json for the local cluster, with a topic and a topology of its own."""

    def __init__(self, folder, options=()):
        self.name = f"test{secrets.token_hex(3)}"
        names = {"topic": self.name, "dead_letter_topic": f"{self.name}.rejected", "topology_name": self.name}
        ours = {f"topicstorm.{option}": value for option, value in names.items()}
        self.config = folder / "config.json"
        self.config.write_text(json.dumps({"envs": {"local": {"options": ours | dict(options)}}}))
        self.deployment = find_deployment(self.config)

    def __call__(self, *arguments, **options):
        return topicstorm(*arguments, "--config", self.config, **options)


@pytest.fixture(scope="module")
def make_site(cluster, tmp_path_factory):
    sites = []

    def make(options=()):
        sites.append(Site(tmp_path_factory.mktemp("site"), options))
        return sites[-1]

    yield make
    for site in sites:
        nimbus.kill(site.deployment)

"""The topology, for `sparse submit`. TOPICSTORM_WORKERS sizes it (default: 2)."""

import argparse
import os
import sys

from streamparse.util import get_config, get_env_config

from topicstorm.core.errors import UsageError
from topicstorm.ops.environments import check_config
from topicstorm.storm.topology import build_topology

try:
    check_config(get_config(), "config.json")  # sparse would publish a password that is written out there.
except UsageError as error:
    sys.exit(f"error: {error}")

# sparse lets a topology's settings win over the environment's, and does not say which that is.
parser = argparse.ArgumentParser(add_help=False)
parser.add_argument("-e", "--environment")
options = get_env_config(parser.parse_known_args()[0].environment)[1].get("options", {})

workers = os.environ.get("TOPICSTORM_WORKERS", str(options.get("topology.workers", 2)))
if not workers.isdecimal() or int(workers) < 1:
    sys.exit(f'error: TOPICSTORM_WORKERS is "{workers}". Write a whole number, 1 or more.')

TopicStorm = build_topology(int(workers))
TopicStorm.config |= options | {"topology.workers": int(workers)}

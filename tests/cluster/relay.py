"""A topology that does nothing but count, in Redis, which JVM each tuple left and which it reached."""

import os
import time
from pathlib import Path

from streamparse import Bolt, Grouping, Spout, Topology

from topicstorm.core.deployment import Deployment

ROUTES = "relay:routes"


class Sender(Spout):
    outputs = ("jvm",)

    def next_tuple(self):
        time.sleep(0.05)
        self.emit([os.getppid()])


class Receiver(Bolt):
    def initialize(self, conf, context):
        self.redis = Deployment.from_storm_conf(conf).open_redis()

    def process(self, tup):
        self.redis.hincrby(ROUTES, f"{tup.values[0]} {os.getppid()}")


class Relay(Topology):
    config = {"topology.environment": {"PYTHONPATH": str(Path(__file__).parents[2])}}
    sender = Sender.spec()
    receiver = Receiver.spec(inputs={sender: Grouping.ALL}, par=2)

"""The paper's design on Storm: the stock stages, a tweet a tuple, with acking on. See on_storm.py."""

import json
from collections import defaultdict, deque
from typing import Any

import stock
from kafka import TopicPartition
from river.naive_bayes import MultinomialNB
from streamparse import Bolt, Grouping, Spout, Topology

from topicstorm.core.deployment import Deployment
from topicstorm.ops.bench.workload import WINDOW_POSTS
from topicstorm.sources.kafka import Broker

TOPICS = 20


class TweetSpout(Spout):
    outputs = ["record"]

    def initialize(self, conf: dict[str, Any], context: dict[str, Any]) -> None:
        broker = Broker(Deployment.from_storm_conf(conf))
        self.consumer, self.waiting, self.sent = broker.open_consumer(), deque(), {}
        self.consumer.assign([TopicPartition(broker.topic, partition) for partition in broker.partitions()])

    def next_tuple(self) -> None:
        if not self.waiting:
            self.waiting.extend(record for part in self.consumer.poll(10).values() for record in part)
        if self.waiting:
            record = self.waiting.popleft()
            self.sent[place := f"{record.partition}@{record.offset}"] = record
            self.emit([record.value.decode()], place)

    def ack(self, place: str) -> None:
        del self.sent[place]

    def fail(self, place: str) -> None:
        self.waiting.append(self.sent.pop(place))


class CleanBolt(Bolt):
    outputs = ["id", "label", "terms"]

    def process(self, tup: Any) -> None:
        post = json.loads(tup.values.record)
        self.emit([post["id"], post.get("label"), " ".join(stock.clean(post["text"]))])


class StoringBolt(Bolt):
    def initialize(self, conf: dict[str, Any], context: dict[str, Any]) -> None:
        deployment = Deployment.from_storm_conf(conf)
        self.redis, self.prefix = deployment.open_redis(), deployment.topology_name
        self.model, self.windows = MultinomialNB(), defaultdict(dict)


class ClassifyBolt(StoringBolt):
    outputs = ["id", "terms"]

    def process(self, tup: Any) -> None:
        post, label, terms = tup.values
        answer = stock.predict_then_learn(self.model, terms.split(), label)
        self.redis.hset(f"{self.prefix}:classes", post, answer or "")
        self.emit([post, terms])


class MineBolt(StoringBolt):
    def process(self, tup: Any) -> None:
        post, terms = tup.values
        number = int(post) // WINDOW_POSTS  # The backlog's ids count up, so no clock is needed.
        window = self.windows[number]
        window[post] = terms.split()
        if len(window) == WINDOW_POSTS:
            topics, assigned = stock.mine(list(window.values()), TOPICS)
            found = {"topics": [list(topic)[:10] for topic in topics], "posts": [list(window), assigned]}
            self.redis.hset(f"{self.prefix}:windows", number, json.dumps(found))
            del self.windows[number]


def build_topology(workers: int, environment: dict[str, str]) -> type[Topology]:
    class Stock(Topology):
        config = {
            "topology.max.spout.pending": WINDOW_POSTS,  # So that reading goes on while a window is mined.
            "topology.message.timeout.secs": 180,
            "topology.subprocess.timeout.secs": 180,
            "topology.environment": environment,
        }
        spout = TweetSpout.spec()
        clean = CleanBolt.spec(inputs=[spout], par=workers)
        classify = ClassifyBolt.spec(inputs=[clean], par=workers)
        mine = MineBolt.spec(inputs={classify: Grouping.GLOBAL})

    return Stock

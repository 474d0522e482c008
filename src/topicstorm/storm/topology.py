"""The topology: Kafka -> spout -> clean -> hashtags -> classify -> window -> mine -> assign -> evolve."""

from streamparse import Grouping, Topology

from topicstorm.storm.batch_bolts import UNSEEDED, ClassifyBolt, CleanBolt, HashtagsBolt
from topicstorm.storm.spout import KafkaSpout
from topicstorm.storm.window_bolts import AssignBolt, EvolveBolt, MineBolt, WindowBolt


def build_topology(workers: int) -> type[Topology]:
    half = (workers + 1) // 2
    # A partition's batches must keep their order, so they are never shuffled.
    by_partition = Grouping.fields("partition")
    ticking = {"topology.tick.tuple.freq.secs": 1}

    class TopicStorm(Topology):
        config = {  # Defaults: an environment's own options win.
            "topology.message.timeout.secs": 15,
            # Longer than any one wait for Redis or Kafka: silence makes Storm restart the whole worker.
            "topology.subprocess.timeout.secs": 180,
            "topology.acker.executors": 1,
            # Tuples are few and large, so idle executors need not spin.
            "topology.bolt.wait.progressive.level2.count": 0,
            "topology.bolt.wait.progressive.level3.sleep.millis": 4,
        }
        spout = KafkaSpout.spec(par=half)
        clean = CleanBolt.spec(inputs={spout: by_partition}, par=workers, config=ticking)
        hashtags = HashtagsBolt.spec(inputs={clean: by_partition}, par=half, config=ticking)
        classify = ClassifyBolt.spec(
            inputs={hashtags: by_partition, clean[UNSEEDED]: by_partition}, par=workers, config=ticking
        )
        window = WindowBolt.spec(inputs={classify: Grouping.GLOBAL})
        mine = MineBolt.spec(inputs={window: Grouping.GLOBAL})
        assign = AssignBolt.spec(inputs={mine: Grouping.ALL}, par=half)
        evolve = EvolveBolt.spec(inputs={assign: Grouping.GLOBAL})

    return TopicStorm

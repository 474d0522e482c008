import json

import pytest

from tests.support import topicstorm
from topicstorm.ops.bench.figures import Drain, find_ceiling
from topicstorm.ops.bench.workload import deal_backlog, generated_batches, live_posts
from topicstorm.sources.kafka import Broker
from topicstorm.storm import nimbus


def test_a_backlog_fills_its_windows_in_order_and_repeats_as_a_stream():
    backlog = deal_backlog(generated_batches(), 30_000)
    assert (backlog["time"] // 60_000).rle().struct["len"].to_list() == [20_000, 10_000]
    assert [len(posts) for posts in live_posts(backlog, 70_000)] == [30_000, 30_000, 10_000]


@pytest.mark.parametrize(("classifiers", "stage", "ceiling"), [(2, "share", 125_000), (5, "mine", 250_000)])
def test_the_ceiling_is_set_by_the_costliest_unsplittable_stage(classifiers, stage, ceiling):
    drain = Drain(
        posts=1,
        window_posts=1,
        posts_per_second=1,
        accuracy=None,
        cpu_microseconds_per_post={"clean": 50, "share": 8, "mine": 4, "redis": 1},
        unsplittable_seconds_per_window=1,
    )
    found = find_ceiling(drain, classifiers)
    assert (found.stage, found.posts_per_second) == (stage, ceiling)


def test_a_benchmark_reports_its_figures_and_leaves_nothing_behind(cluster, tmp_path):
    def everything():
        with Broker(cluster.deployment) as broker, nimbus.connect(cluster.deployment) as storm:
            topics = {topic for topic in broker.admin.list_topics() if not topic.startswith("__")}
            topologies = {topology.name for topology in storm.getClusterInfo().topologies}
        return topics, topologies, set(cluster.deployment.open_redis().keys("*bench*"))

    before = everything()
    options = ("--workers", 1, "--posts", 25_000, "--rate", 500, "--seconds", 2, "--out", tmp_path)
    shown = topicstorm("bench", *options, cwd=tmp_path).stdout
    assert everything() == before
    found = json.loads((tmp_path / "bench.json").read_text())
    [trial] = found["trials"]
    assert (trial["drain"]["posts"], trial["post_latency"]["count"]) == (25_000, 1000)
    assert trial["drain"]["accuracy"] > 0.9
    assert {"spout", "clean", "classify", "mine", "evolve", "redis"} <= set(
        trial["drain"]["cpu_microseconds_per_post"]
    )
    assert [ceiling["window_posts"] for ceiling in found["ceilings"]] == [20_000, 25_000]
    assert f"{round(trial['drain']['posts_per_second']):,}" in shown
    assert "Posts a second" in (tmp_path / "bench.html").read_text()


def test_more_workers_than_slots_are_refused_before_anything_runs(cluster, tmp_path):
    refusal = topicstorm("bench", "--workers", "1,99", "--posts", 1000, status=2, cwd=tmp_path).stderr
    assert "99 workers were asked for" in refusal and "Measuring" not in refusal

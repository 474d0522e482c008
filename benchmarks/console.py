"""How long each view takes to appear in Chromium, and each route to answer, with a long history stored.

    python benchmarks/console.py [DIR] [--redis URL]

With no result folder, it makes one of 1,000 windows and a million generated posts. With `--redis`, it copies
the results there, and serves them from it.
"""

import argparse
import json
import shutil
import statistics
import tempfile
import time
from itertools import islice

import httpx
from playwright.sync_api import sync_playwright
from redis import Redis

import topicstorm
from topicstorm.sources.generated import generate_posts
from topicstorm.store.base import Results, copy_results
from topicstorm.store.redis import RedisWriter
from topicstorm.web.server import serving
from topicstorm.web.sites import RunSite

VIEWS = (
    "flow flow?by=stories topics compare topic/t1 trends relations posts classes steering health changes "
    "brief?from=2024-01-05&to=2024-01-06 brief topics?q=storm topics?q=goal"
).split()
ROUTES = "outline windows/latest brief posts posts?topic=t1 posts?q=absent breakdown?topic=t1 health".split()
ROUNDS = 5
# From a change of address until the view, with its data and charts, has been painted.
SHOW = """async (address) => {
    const started = performance.now(), main = document.querySelector("main");
    location.hash = address;
    while (main.dataset.address !== address) await new Promise((go) => setTimeout(go));
    await new Promise((go) => requestAnimationFrame(() => setTimeout(go)));
    return performance.now() - started;
}"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?")
    parser.add_argument("--redis")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        posts = map(json.loads, islice(generate_posts(1000, 900, 1_704_067_200), 1_000_000))
        results: Results = topicstorm.open_results(
            options.folder or topicstorm.run(posts, window="15m", out=scratch).path
        )
        task = results.summary().task.name
        if options.redis:
            with RedisWriter(Redis.from_url(options.redis), task) as writer:
                writer.save_summary(results.summary())
                copy_results(results, writer)
            results = writer.results
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        with (
            serving(RunSite(results), port=0) as url,
            httpx.Client(base_url=f"{url}/api/tasks/{task}") as api,
        ):
            started = time.monotonic()
            page.goto(url)
            page.wait_for_selector("main[data-address]")
            print(f"The first page, from a server that has just started: {time.monotonic() - started:.2f} s")
            page.wait_for_function("() => globalThis.Plotly")
            rounds = [[page.evaluate(SHOW, f"#/{task}/{view}") for view in VIEWS] for _ in range(ROUNDS)]
            print(f"{'ms':40} {'first':>6} {'median':>6}")
            for view, times in zip(VIEWS, zip(*rounds, strict=True), strict=True):
                print(f"{view:40} {times[0]:6.0f} {statistics.median(times):6.0f}")
            for route in ROUTES:
                times = [
                    api.get(route).raise_for_status().elapsed.total_seconds() * 1000 for _ in range(ROUNDS)
                ]
                print(f"GET {route:36} {times[0]:6.0f} {statistics.median(times):6.0f}")


if __name__ == "__main__":
    main()

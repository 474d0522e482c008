"""How long each view takes to appear in Chromium, and each route to answer, with a long history stored.

    python benchmarks/console.py [DIR]

With no result folder, it makes one of 1,000 windows and a million generated posts.
"""

import json
import shutil
import statistics
import sys
import tempfile
import time
from itertools import islice

import httpx
from playwright.sync_api import sync_playwright

import topicstorm
from topicstorm.sources.generated import generate_posts
from topicstorm.web.server import serving
from topicstorm.web.sites import RunSite

VIEWS = "flow topics topic/t1 trends relations posts classes steering health changes topics?q=storm".split()
ROUTES = "outline windows/latest posts posts?topic=t1 posts?q=absent health".split()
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
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        posts = map(json.loads, islice(generate_posts(1000, 900, 1_704_067_200), 1_000_000))
        made = sys.argv[1:] or [topicstorm.run(posts, window="15m", out=scratch).path]
        results = topicstorm.open_results(made[0])
        task = results.summary().task.name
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
            print(f"{'ms':24} {'first':>6} {'median':>6}")
            for view, times in zip(VIEWS, zip(*rounds, strict=True), strict=True):
                print(f"{view:24} {times[0]:6.0f} {statistics.median(times):6.0f}")
            for route in ROUTES:
                times = [
                    api.get(route).raise_for_status().elapsed.total_seconds() * 1000 for _ in range(ROUNDS)
                ]
                print(f"GET {route:20} {times[0]:6.0f} {statistics.median(times):6.0f}")


if __name__ == "__main__":
    main()

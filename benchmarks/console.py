"""How long each view takes to appear in Chromium, and each route to answer, with a long history stored.

    python benchmarks/console.py [DIR] [--redis URL] [--pause SECONDS]

With no result folder, it makes one of 1,000 windows and a million generated posts. With `--redis`, it copies
the results there, and serves them from it. The first page is opened `--pause` after the server's start.
"""

import argparse
import json
import re
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import httpx
from playwright.sync_api import sync_playwright
from redis import Redis

import topicstorm
from topicstorm.sources.generated import generate_posts
from topicstorm.store.base import copy_results
from topicstorm.store.folder import FolderResults
from topicstorm.store.redis import RedisWriter

# Each round takes another word and story, so that the server has not kept the answer.
VIEWS = (
    "topics?q={word} flow flow?by=stories topics compare topic/{story} trends relations posts classes "
    "steering health changes brief?from=2024-01-0{day}&to=2024-01-0{day} brief"
).split()
ROUTES = "outline windows/latest brief posts posts?topic={story} matches?q=the+{word} health".split()
ROUNDS = [
    {"word": word, "story": f"t{number}", "day": number}
    for number, word in enumerate(["storm", "goal", "strike", "mayor", "ticket"], 1)
]
# From a change of address until the view, with its data and charts, has been painted.
SHOW = """async (address) => {
    const started = performance.now(), main = document.querySelector("main");
    location.hash = address;
    while (main.dataset.address !== address) await new Promise((go) => setTimeout(go));
    await new Promise((go) => requestAnimationFrame(() => setTimeout(go)));
    return performance.now() - started;
}"""


@contextmanager
def served(*source: str) -> Iterator[str]:
    command = [str(Path(sys.executable).with_name("topicstorm")), "serve", *source, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.findall(r"http://\S+", server.stdout.readline())[0]
        finally:
            server.send_signal(signal.SIGINT)


def show(name: str, times: list[float]) -> None:
    print(f"{name:52} {times[0]:6.0f} {statistics.median(times):6.0f} {max(times):6.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?")
    parser.add_argument("--redis")
    parser.add_argument("--pause", type=float, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        posts = map(json.loads, islice(generate_posts(1000, 900, 1_704_067_200), 1_000_000))
        results = FolderResults(options.folder or topicstorm.run(posts, window="15m", out=scratch).path)
        task = results.summary().task.name
        if options.redis:
            with RedisWriter(Redis.from_url(options.redis), task) as writer:
                writer.save_summary(results.summary())
                copy_results(results, writer)
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        with (
            served(*["--redis", options.redis] if options.redis else [str(results.path)]) as url,
            httpx.Client(base_url=f"{url}/api/tasks/{task}", timeout=60) as api,
        ):
            time.sleep(options.pause)
            started = time.monotonic()
            page.goto(url)
            page.wait_for_selector("main[data-address]")
            print(f"The first page: {time.monotonic() - started:.2f} s")
            page.wait_for_function("() => globalThis.Plotly")
            rounds = [
                [page.evaluate(SHOW, f"#/{task}/{view.format(**one)}") for view in VIEWS] for one in ROUNDS
            ]
            print(f"{'ms':52} {'first':>6} {'median':>6} {'most':>6}")
            for view, times in zip(VIEWS, zip(*rounds, strict=True), strict=True):
                show(view, list(times))
            for route in ROUTES:
                answers = (api.get(route.format(**one)).raise_for_status() for one in ROUNDS)
                show(f"GET {route}", [answer.elapsed.total_seconds() * 1000 for answer in answers])


if __name__ == "__main__":
    main()

"""How long each view takes to appear in Chromium, and each route to answer, with a long history stored.

    python benchmarks/console.py [DIR] [--redis URL] [--pause SECONDS]

With no result folder, it makes one of 1,000 windows and a million generated posts. With `--redis`, it copies
the results there, and serves them from it. The first page is opened `--pause` after the server's start.
It steers the results, and undoes that. Beside each time stands the CPU time of the server
and of the browser, which a busy machine changes less.
"""

import argparse
import json
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice, product
from pathlib import Path
from statistics import median

import httpx
import psutil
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
ACTIONS = [("rename", "{story}", "Ours"), ("join", "{story}", "t12"), ("mute", "{word}", "")]
# From a change of address until the view, with its data and charts, has been painted.
SHOW = """async (address) => {
    const main = document.querySelector("main");
    location.hash = address;
    while (main.dataset.address !== address) await new Promise((go) => setTimeout(go));
    await new Promise((go) => requestAnimationFrame(() => setTimeout(go)));
}"""


@contextmanager
def served(*source: str) -> Iterator[tuple[str, psutil.Process]]:
    command = [str(Path(sys.executable).with_name("topicstorm")), "serve", *source, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.findall(r"http://\S+", server.stdout.readline())[0], psutil.Process(server.pid)
        finally:
            server.send_signal(signal.SIGINT)


class Clocks:
    def __init__(self, server: psutil.Process) -> None:
        browser = [
            child
            for child in psutil.Process().children(True)
            if "--type=renderer" in " ".join(child.cmdline())
        ]
        self._processes = [server], browser
        self._spent: dict[str, list[list[float]]] = defaultdict(list)

    def _read(self) -> list[float]:
        cpu = (
            sum(sum(one.cpu_times()[:2]) for one in group if one.is_running()) for group in self._processes
        )
        return [time.monotonic(), *cpu]

    @contextmanager
    def timing(self, name: str) -> Iterator[None]:
        before = self._read()
        yield
        self._spent[name].append([1000 * (now - was) for was, now in zip(before, self._read(), strict=True)])

    def show(self) -> None:
        print(f"{'ms':52}   first  median    most  server browser")
        for name, rounds in self._spent.items():
            wall, *cpu = zip(*rounds, strict=True)
            figures = wall[0], median(wall), max(wall), *map(median, cpu)
            print(f"{name:52}" + "".join(f"{figure:8.0f}" for figure in figures))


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
            served(*["--redis", options.redis] if options.redis else [str(results.path)]) as (url, server),
            httpx.Client(base_url=f"{url}/api/tasks/{task}", timeout=60) as api,
        ):
            time.sleep(options.pause)
            clocks = Clocks(server)
            with clocks.timing("The first page"):
                page.goto(url)
                page.wait_for_selector("main[data-address]")
            page.wait_for_function("() => globalThis.Plotly")
            for one, view in product(ROUNDS, VIEWS):
                with clocks.timing(view):
                    page.evaluate(SHOW, f"#/{task}/{view.format(**one)}")
            for one, route in product(ROUNDS, ROUTES):
                with clocks.timing(f"GET {route}"):
                    api.get(route.format(**one)).raise_for_status()
            page.goto("about:blank")
            for one, (kind, target, value) in product(ROUNDS, ACTIONS):
                action = {"kind": kind, "target": target.format(**one), "value": value}
                with clocks.timing(f"{kind}, and the outline again"):
                    taken = api.post("steering?wait=false", json=action).raise_for_status()
                    api.get("outline").raise_for_status()
                api.delete(f"steering/{taken.json()['position']}").raise_for_status()
            clocks.show()
            print(f"The server holds {server.memory_info().rss / 1e6:.0f} MB.")


if __name__ == "__main__":
    main()

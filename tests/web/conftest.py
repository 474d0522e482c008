import json
import re
import shutil
import signal
import subprocess
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

from tests.support import COMMAND, records, topicstorm, write_lines
from topicstorm.sources.demo import ONTOLOGY

MARKUP = "<img src=x onerror=window.harmed=1>"
HOSTILE_CLASS, FORMULA = f"=1+1 {MARKUP}", "=HYPERLINK(1) </script><script>window.harmed=1</script>"


@contextmanager
def served(*arguments, **options):
    """The URL that a command serves at. Ctrl-C must end it cleanly."""
    command = [COMMAND, *map(str, arguments), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield re.search(r"http://\S+", process.stdout.readline())[0]
        finally:
            process.send_signal(signal.SIGINT)
            process.communicate(timeout=30)
    assert process.returncode == 0


@pytest.fixture(scope="session")
def written(tmp_path_factory):
    """Ten hours with a surge, then a thin hour after a gap. Texts, a class and an author hold markup."""
    folder = tmp_path_factory.mktemp("console")
    posts = [json.loads(record) for record in records(10, 1200)]
    # One hour has a surge, and enough of a split's smaller half to show.
    thinning = {(7, "culture"): 1, (7, "services"): 2, (7, "weather"): 4, (7, "politics"): 5}
    posts = [p for n, p in enumerate(posts) if n % thinning.get((n // 1200, p.get("label")), 3) == 0]
    posts += map(json.loads, records(1, 5, start=1_704_067_200 + 12 * 3600, seed=1))
    for post in posts:
        if post.get("label") == "politics":
            post |= {"label": HOSTILE_CLASS, "author": MARKUP, "text": f"{FORMULA} {post['text']}"}
    source = write_lines(folder / "posts.jsonl", [*(json.dumps(p).encode() for p in posts), MARKUP.encode()])
    (folder / "seeds.json").write_text(json.dumps({"weather": ONTOLOGY["weather"]}))
    topicstorm("run", source, "--window", "1h", "--ontology", folder / "seeds.json", "--out", folder / "out")
    return folder / "out"


@pytest.fixture(scope="module")
def url(written, tmp_path_factory):
    with served("serve", shutil.copytree(written, tmp_path_factory.mktemp("copy") / "out")) as url:
        yield url


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("install chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    """It must end with no script error, nothing run from a post, and no request to another machine."""
    problems = []
    with browser.new_context() as context:
        page = context.new_page()
        page.set_default_timeout(20_000)
        page.on("pageerror", lambda error: problems.append(error))
        page.on(
            "console",
            lambda m: m.type == "error" and "Failed to load" not in m.text and problems.append(m.text),
        )
        local = ("http://127.0.0.1:", "file:", "data:", "blob:")
        page.on("request", lambda request: request.url.startswith(local) or problems.append(request.url))
        yield page
        assert page.evaluate("window.harmed") is None and not page.locator("main img").count()
    assert problems == []

"""report.html: the console and one task's results in a single file, which makes no request."""

import secrets
import threading
from base64 import b64encode
from pathlib import Path

from msgspec import Raw, json
from msgspec.structs import replace

from topicstorm.brief.compose import compose_brief
from topicstorm.core.process import without_collection
from topicstorm.results import Window
from topicstorm.store.base import Results
from topicstorm.store.folder import REPORT, FolderResults
from topicstorm.store.steered import as_steered
from topicstorm.web.assets import STATIC, allowed_styles, plotly_script
from topicstorm.web.documents import health_of, outline_of, status_of

# With plotly.js, a report stays small enough for most mail servers.
DETAIL_BYTES = 8_000_000
OUTLINE_BYTES = 5_000_000
RENEWAL_SECONDS = 0.5  # The console draws the action's result first.

_writing = threading.Lock()


def write_report(results: Results, folder: Path) -> None:
    with _writing:
        draft = folder / "report.draft"
        draft.write_bytes(render_report(results))
        draft.replace(folder / REPORT)


class Renewal:
    """Keeps a folder's own report, if it has one, up to date with its steering."""

    def __init__(self) -> None:
        self._timer: threading.Timer | None = None

    def renew(self, results: Results, *, wait: bool) -> None:
        """Without `wait` it is written a moment later, once for a run of actions. Exiting waits for it."""
        stored = as_steered(results).stored
        if not isinstance(stored, FolderResults) or not (stored.path / REPORT).exists():
            return
        if self._timer:
            self._timer.cancel()
        if wait:
            write_report(results, stored.path)
        else:
            self._timer = timer = threading.Timer(RENEWAL_SECONDS, write_report, (results, stored.path))
            timer.daemon = False
            timer.start()


@without_collection()
def render_report(results: Results) -> bytes:
    results = as_steered(results)
    status, windows = status_of(results), results.windows()
    whole, outlines = _within_budget(windows)
    if outlines:
        status.summary.notes.append(
            f"This report has examples and forecasts for the last {len(whole):,} windows."
        )
    if left_out := len(windows) - len(whole) - len(outlines):
        status.summary.notes.append(f"It leaves out the first {left_out:,} windows, which the console shows.")
    # Neither raw records nor stack traces are a colleague's business.
    health = health_of(results)
    health.rejections = [replace(rejection, record="") for rejection in health.rejections]
    health.errors = [replace(error, trace="") for error in health.errors]
    data = json.encode(
        {"status": status, "windows": outlines + whole, "health": health, "brief": compose_brief(results)}
    )

    # Imports cannot be relative to a data URL, so each module is given a bare name.
    modules = {
        f"console/{path.name}": "data:text/javascript;charset=utf-8;base64,"
        + b64encode(path.read_bytes().replace(b' from "./', b' from "console/')).decode()
        for path in sorted(STATIC.glob("*.js"))
    }
    nonce, plotly = secrets.token_hex(16), plotly_script().read_bytes()
    policy = (
        f"default-src 'none'; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}' "
        f"{allowed_styles(plotly)}; img-src data:; base-uri 'none'; form-action 'none'"
    )
    head = (
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        f'<style nonce="{nonce}">{(STATIC / "console.css").read_text("utf-8")}</style>\n'
        f'<script type="importmap" nonce="{nonce}">{json.encode({"imports": modules}).decode()}</script>\n'
        f'<script type="module" nonce="{nonce}">import "console/main.js";</script>\n'
    )
    before, _, rest = (STATIC / "index.html").read_bytes().partition(b"<!-- assets -->")
    body, end, after = rest.partition(b"<!-- /assets -->")[2].partition(b"</body>")
    results_script = b'<script type="application/json" id="results">%b</script>\n' % data.replace(
        b"<", rb"\u003c"
    )
    library = b'<script nonce="%b">%b</script>\n' % (nonce.encode(), plotly)
    return b"".join([before, head.encode(), body, results_script, library, end, after])


def _within_budget(windows: list[Window]) -> tuple[list[Raw], list[Raw]]:
    """The newest windows whole, and those before them in outline."""
    whole: list[Raw] = []
    outlines: list[Raw] = []
    room = DETAIL_BYTES
    for window in reversed(windows):
        if not outlines and ((room := room - len(document := json.encode(window))) >= 0 or not whole):
            whole.append(Raw(document))
            continue
        document = json.encode(outline_of(window))
        if (room := (room if outlines else OUTLINE_BYTES) - len(document)) < 0:
            break
        outlines.append(Raw(document))
    return whole[::-1], outlines[::-1]

"""The console's files, for the server and the report."""

from base64 import b64encode
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path

STATIC = Path(__file__).with_name("static")
# plotly.js adds an empty <style> and fills it through the CSSOM, so a content policy need allow no more.
EMPTY_STYLE = f"'sha256-{b64encode(sha256().digest()).decode()}'"


def plotly_script() -> Path:
    """From plotly's wheel, whose Python is never imported."""
    spec = find_spec("plotly")
    assert spec and spec.origin
    return Path(spec.origin).with_name("package_data") / "plotly.min.js"

"""The console's files, for the server and the report."""

import re
from base64 import b64encode
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path

STATIC = Path(__file__).with_name("static")


def plotly_script() -> Path:
    """From plotly's wheel, whose Python is never imported."""
    spec = find_spec("plotly")
    assert spec and spec.origin
    return Path(spec.origin).with_name("package_data") / "plotly.min.js"


def allowed_styles(script: bytes) -> str:
    """The hashes of the <style> elements that plotly.js adds: its maps', and an empty one that it fills."""
    styles = [b"", *re.findall(rb"`(\.maplibregl-map\{[^`]*)`", script)]
    return " ".join(f"'sha256-{b64encode(sha256(style).digest()).decode()}'" for style in styles)

"""Why something could not be read, for a reader who cannot give the options that files are read with."""

import re

_OPTION_ADVICE = re.compile(r"(?<=\. )[^.]* --([a-z-]+)[^.]*\.$")
_A_TIME = "Write it like 2024-05-01T09:30:00Z."
_REMEDIES = {
    "date-order": _A_TIME,
    "time-column": _A_TIME,
    "timezone": "Write its offset, like 2024-05-01T09:30:00+05:30.",
    "encoding": "Send it as UTF-8.",
}


def without_options(reason: str) -> str:
    """
    >>> without_options("'1/2/24' may have its day or its month first. Say which with --date-order.")
    "'1/2/24' may have its day or its month first. Write it like 2024-05-01T09:30:00Z."
    """
    return _OPTION_ADVICE.sub(lambda found: _REMEDIES.get(found[1], ""), reason).rstrip()

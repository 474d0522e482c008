"""Undoing what other programs did to texts as they saved them: escapes and double encoding."""

import codecs
import json
import re
from collections.abc import Callable
from functools import partial

import polars as pl

_ESCAPED_SHARE = 0.05  # Fewer texts than this with an escape are people writing about code.
_BYTES_LITERAL = r"""(?s)^b(?:'.*'|".*")$"""
_BYTE_ESCAPE = re.compile(rb"""\\(?:x[0-9a-f]{2}|[nrt\\'"])""")
_JSON_ESCAPES = r'(?:\\(?:u[0-9a-fA-F]{4}|[nrt\\"/]))+'
_JSON_MARK = r"\\n|\\u[0-9a-fA-F]{4}"
_WINDOWS_PATH = r"\b[A-Za-z]:\\[\w ]+\\|\bC:\\"
_R_ESCAPES = r"(?:<U\+[0-9A-F]{4,8}>|<[c-f][0-9a-f]>|<[89ab][0-9a-f]>)+"
_R_MARK = r"<U\+[0-9A-F]{4,8}>|<[c-f][0-9a-f]><[89ab][0-9a-f]>"
_DOUBLE_ENCODED = "[Â-ô][\x80-¿€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ]"  # UTF-8's first two bytes, read as Western.


def mend(texts: pl.Series) -> pl.Series:
    if 2 * sum(text.startswith(("b'", 'b"')) for text in texts.head(20).to_list()) > min(len(texts), 20):
        texts = _changed(texts, texts.str.contains(_BYTES_LITERAL), _from_bytes_literal)
    # Each mark holds one of these bytes, which are many times quicker to look for than a pattern.
    holding = (pl.first().cast(pl.Binary).bin.contains(byte) for byte in (b"\\", b"<", b"\xc3"))
    rows = texts.to_frame().select(pl.any_horizontal(holding).arg_true()).to_series()
    some = texts.gather(rows)
    if not some.str.contains(f"{_JSON_MARK}|{_R_MARK}|{_DOUBLE_ENCODED}").any():
        return texts
    escaped = some.str.contains(_JSON_MARK) & ~some.str.contains(_WINDOWS_PATH)
    if escaped.sum() >= _ESCAPED_SHARE * len(texts) and not texts.str.contains("\n", literal=True).any():
        some = _changed(some, escaped, partial(re.sub, _JSON_ESCAPES, _from_json))
    some = _changed(some, some.str.contains(_R_MARK), partial(re.sub, _R_ESCAPES, _from_r))
    return texts.clone().scatter(rows, mend_encoding(some))


def mend_encoding(texts: pl.Series) -> pl.Series:
    return _changed(texts, texts.str.contains(_DOUBLE_ENCODED), _from_double_encoding)


def _changed(texts: pl.Series, marked: pl.Series, change: Callable[[str], str]) -> pl.Series:
    if not marked.any():
        return texts
    mended = [change(text).encode(errors="replace").decode() for text in texts.filter(marked)]
    return texts.clone().scatter(marked.arg_true(), mended)


def _from_bytes_literal(text: str) -> str:
    raw = _BYTE_ESCAPE.sub(lambda found: codecs.escape_decode(found[0])[0], text[2:-1].encode())
    return raw.decode(errors="replace")


def _from_json(escapes: re.Match[str]) -> str:
    return str(json.loads(f'"{escapes[0]}"'))


def _from_r(escapes: re.Match[str]) -> str:
    """R writes a character as <U+20AC>, and a byte as <ed>. An emoji's bytes may come in both ways."""
    text = "".join(chr(min(int(code, 16), 0x10FFFF)) for code in re.findall("[0-9A-Fa-f]+", escapes[0]))
    return re.sub("\xed[\xa0-\xbf][\x80-\xbf]", "", _from_double_encoding(text))  # Half of one may be left.


def _from_double_encoding(text: str) -> str:
    import ftfy

    return ftfy.fix_encoding(text)

"""Reading an ontology: classes, the concepts nested under them, and the seeds at the bottom."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

import yaml

from topicstorm.classify.classes import MAX_CLASSES, class_key
from topicstorm.core.errors import UsageError
from topicstorm.settings import Ontology

MAX_CHARACTERS = 500_000
MAX_ENTRIES = 20_000  # Concepts and seeds, counted each time that an alias repeats them.
MAX_DEPTH = 32

_EXAMPLE = "Write each class and its seeds, such as floods: [flood, flash flood, #yycflood]"
# YAML blames a later line for these.
_INVISIBLE_FAULTS = {
    "(?m)(?:^[ -]*|:)[\u00a0\u202f]": "a no-break space. Type a plain space in its place.",
    r"(?m)(?:^|[ \t,])/[/*]": "a comment, which JSON does not allow. Remove it.",
}
_WIDE_HASH = "＃"  # Stands in for a hashtag's "#", at which YAML would start a comment.
_COMMENT_OR_HASHTAG = re.compile(r"^(?![ \t]*#\w+[ \t]*(?:$|[,:\]#]))([ \t]*#.*)|#(?=\w)", re.MULTILINE)


def read_ontology(path: Path | str) -> Ontology:
    """The ontology in a YAML or JSON file."""
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            text = file.read(MAX_CHARACTERS + 1)
    except OSError as error:
        raise UsageError(f"cannot read the ontology {path}: {error.strerror}. Check the path.") from None
    except UnicodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save the ontology as UTF-8.") from None
    return parse_ontology(text, str(path))


def parse_ontology(text: str, source: str = "ontology") -> Ontology:
    """The ontology in YAML or JSON text. `source` names it in errors."""
    if len(text) > MAX_CHARACTERS:
        raise UsageError(f"{source} has over {MAX_CHARACTERS:,} characters. Use fewer seeds.")
    try:
        return flatten_ontology(_load(text, source), source)
    except RecursionError:
        raise UsageError(f"{source} is nested too deeply. Use up to {MAX_DEPTH} levels.") from None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{source}:{mark.line + 1}" if mark else source
        problem = getattr(error, "problem", None) or str(error).splitlines()[0]
        for pattern, cause in _INVISIBLE_FAULTS.items():
            if found := re.search(pattern, text):
                line = text.count("\n", 0, found.end()) + 1
                raise UsageError(f"{source}:{line} has {cause}") from None
        raise UsageError(f"{place} is not valid YAML or JSON: {problem}. {_EXAMPLE}") from None


def flatten_ontology(nested: Mapping[str, Any], source: str = "ontology") -> Ontology:
    """Each class with the seeds at the bottom of its concepts.

    >>> flatten_ontology({"weather": {"wind": ["gale", "#storm"], "rain": "flash flood"}})
    {'weather': ['gale', '#storm', 'flash flood']}
    """
    if not isinstance(nested, Mapping) or not nested:
        raise UsageError(f"{source} names no classes. {_EXAMPLE}")
    if len(nested) > MAX_CLASSES:
        raise UsageError(f"{source} has {len(nested):,} classes. Use up to {MAX_CLASSES}.")
    entries = count(1)

    def seeds(concept: Any, path: tuple[str, ...]) -> Iterator[str]:
        if next(entries) > MAX_ENTRIES or len(path) > MAX_DEPTH:
            raise UsageError(
                f"{source} has over {MAX_ENTRIES:,} entries or {MAX_DEPTH} levels at {path[0]!r}. "
                "Use fewer seeds and aliases."
            )
        if isinstance(concept, Mapping):
            for name, below in concept.items():  # A concept with nothing under it is itself a seed.
                yield from seeds(below or name, (*path, str(name)))
        elif isinstance(concept, list | tuple | set | frozenset):
            for item in concept:
                yield from seeds(item, (*path, ""))
        elif concept is not None:
            yield from _split_seeds(str(concept), f"{source}, in {' > '.join(filter(None, path))!r}")

    ontology: Ontology = {}
    for written, concepts in nested.items():
        name = " ".join(str(written).replace(_WIDE_HASH, "#").split())
        if not name or class_key(name) in map(class_key, ontology):
            raise UsageError(f"{source} has a blank or repeated class, {name!r}. Give each its own name.")
        ontology[name] = list(dict.fromkeys(seeds(concepts, (name,))))
        if not ontology[name]:
            raise UsageError(f"{source} gives the class {name!r} no seeds. {_EXAMPLE}")
    return ontology


def _split_seeds(entry: str, place: str) -> Iterator[str]:
    for part in entry.replace(_WIDE_HASH, "#").split(","):
        words = part.split()
        hashtags = [word for word in words if word.startswith("#")]
        if hashtags == words:
            yield from hashtags
        elif hashtags:
            raise UsageError(
                f"{place}: {' '.join(words)!r} mixes words and hashtags. "
                "Put commas between seeds, or a space after the # of a comment."
            )
        else:
            yield " ".join(words)


def _load(text: str, source: str) -> Any:
    """Mappings, lists and strings only, so that `no` and `2020` stay as typed."""

    def mapping(pairs: list[tuple[Any, Any]], place: str = source) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in pairs:
            if not isinstance(key, str):
                raise UsageError(f"{place} has a list where a name belongs. {_EXAMPLE}")
            if key in found:
                raise UsageError(f"{place} has {key!r} twice. Join the two, or rename one.")
            found[key] = value
        return found

    class Loader(yaml.BaseLoader):
        def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
            pairs = self.construct_pairs(node, deep)
            return mapping(pairs, f"{source}, from line {node.start_mark.line + 1},")

    with suppress(json.JSONDecodeError):  # YAML refuses some JSON: tabs, and escaped emoji.
        return json.loads(text, object_pairs_hook=mapping, parse_int=str, parse_float=str)
    return yaml.load(_COMMENT_OR_HASHTAG.sub(lambda found: found[1] or _WIDE_HASH, text), Loader)

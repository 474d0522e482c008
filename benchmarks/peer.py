"""What the peers share: the command line, reading, windows, linking topics, and the result files.

A peer takes JSON Lines with `id`, `text` and an ISO `created_at`, and writes posts, topics and events as
topicstorm does, so that one scorer can judge them all.
"""

import argparse
import gzip
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from datetime import UTC, datetime
from itertools import count, groupby
from pathlib import Path
from typing import Any

import numpy as np
import yaml

LEAST_COSINE = 0.3
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}

Row = dict[str, Any]
Tokens = list[str]
Topic = dict[str, float]  # Words and their probabilities, best first.
Clean = Callable[[str], Tokens]
Classify = Callable[[list[Tokens], list[str | None]], list[str | None]]
Mine = Callable[[list[Tokens], int], tuple[list[Topic], list[int | None]]]


def run(clean: Clean, new_classifier: Callable[[list[str]], Classify], mine: Mine) -> None:
    """`new_classifier` is told every class beforehand, as scikit-learn needs."""
    options = _options()
    posts = _read(options.file)
    ontology = yaml.safe_load(options.ontology.read_text("utf-8")) if options.ontology else {}
    seeds = {term: name for name, below in ontology.items() for term in _seed_terms(below, clean)}
    classes = sorted({post["label"] for post in posts if post.get("label")} | ontology.keys())
    classify = new_classifier(classes) if classes else lambda texts, _: [None] * len(texts)
    new_ids, earlier = map("t{}".format, count(1)), {}
    options.out.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        post_file, topic_file, event_file = (
            stack.enter_context((options.out / f"{name}.jsonl").open("w", encoding="utf-8"))
            for name in ("posts", "topics", "events")
        )
        for number, group in groupby(posts, lambda post: post["time"] // options.window):
            window, rows = datetime.fromtimestamp(number * options.window, UTC).isoformat(), list(group)
            texts = [clean(row["text"]) for row in rows]
            labels = [row.get("label") or _seeded(text, seeds) for row, text in zip(rows, texts, strict=True)]
            answers = classify(texts, labels)
            found, assigned = mine(texts, options.topics) if any(texts) else ([], [None] * len(rows))
            sizes = Counter(topic for topic in assigned if topic is not None)
            topics = {topic: found[topic] for topic, _ in sizes.most_common()}
            ids, events = _link(earlier, topics, new_ids)
            event_file.writelines(_lines(window, events if earlier else []))
            earlier = {ids[topic]: words for topic, words in topics.items()}
            described = (
                {"topic": ids[topic], "words": list(words)[:10], "posts": sizes[topic]}
                for topic, words in topics.items()
            )
            topic_file.writelines(_lines(window, described))
            answered = (
                {"id": row["id"], "hashtags": _hashtags(text), "class": answer, "topic": ids.get(topic)}
                for row, text, answer, topic in zip(rows, texts, answers, assigned, strict=True)
            )
            post_file.writelines(_lines(window, answered))


def _options() -> argparse.Namespace:
    def seconds(text: str) -> int:
        if not re.fullmatch(r"[1-9]\d*[smhd]", text):
            raise ValueError(text)
        return int(text[:-1]) * _UNITS[text[-1]]

    parser = argparse.ArgumentParser()
    parser.add_argument("command", choices=["run"])
    parser.add_argument("file", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--window", type=seconds, default="15m")
    parser.add_argument("--topics", type=int, default=20)
    parser.add_argument("--ontology", type=Path)
    return parser.parse_args()


def _read(path: Path) -> list[Row]:
    """Each id once, oldest first."""
    with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as lines:
        posts = {post["id"]: post for post in map(json.loads, lines)}
    for post in posts.values():
        post["time"] = datetime.fromisoformat(post.pop("created_at")).timestamp()
    return sorted(posts.values(), key=lambda post: post["time"])


def _seed_terms(concept: Any, clean: Clean) -> Tokens:
    if isinstance(concept, str):
        return clean(concept)
    below = concept.values() if isinstance(concept, dict) else concept
    return [term for part in below for term in _seed_terms(part, clean)]


def _seeded(text: Tokens, seeds: dict[str, str]) -> str | None:
    classes = {seeds[term] for term in text if term in seeds} if seeds else set()
    return classes.pop() if len(classes) == 1 else None


def _hashtags(text: Tokens) -> list[str]:
    return [term[1:] for term in text if term[0] == "#"]


def _lines(window: str, rows: Iterable[Row]) -> Iterator[str]:
    return (json.dumps({"window": window, **row}) + "\n" for row in rows)


def _cosine(first: Topic, second: Topic) -> float:
    dot = sum(weight * second.get(word, 0) for word, weight in first.items())
    return float(dot / np.linalg.norm(list(first.values())) / np.linalg.norm(list(second.values())))


def _link(
    earlier: dict[str, Topic], later: dict[int, Topic], new_ids: Iterator[str]
) -> tuple[dict[int, str], list[Row]]:
    """Link each topic to its most similar one in the other window, strongest links first."""
    pairs = [(_cosine(earlier[old], later[new]), old, new) for old in earlier for new in later]
    events: list[Row] = []
    event_of: dict[str | int, Row] = {}
    for cosine, old, new in sorted(pairs, reverse=True):
        if cosine < LEAST_COSINE:
            break
        if old not in event_of and new not in event_of:
            events.append({"kind": "continuation", "from": [old], "to": [new]})
            event_of[old] = event_of[new] = events[-1]
        elif old not in event_of and event_of[new]["kind"] != "split":
            event = event_of[old] = event_of[new]
            event.update({"kind": "merge", "from": [*event["from"], old]})
        elif new not in event_of and event_of[old]["kind"] != "merge":
            event = event_of[new] = event_of[old]
            event.update({"kind": "split", "to": [*event["to"], new]})
    heirs = {event["to"][0]: event["from"][0] for event in events}
    ids = {new: heirs.get(new) or next(new_ids) for new in later}
    events += [{"kind": "death", "from": [old], "to": []} for old in earlier if old not in event_of]
    events += [{"kind": "birth", "from": [], "to": [new]} for new in later if new not in event_of]
    return ids, [{**event, "to": [ids[new] for new in event["to"]]} for event in events]

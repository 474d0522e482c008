"""The tuned peer: what someone who cares about speed would assemble.

A regular expression, scikit-learn's hashing and MultinomialNB in batches of 2,000, and tomotopy's LDA at 100
sweeps.

    python benchmarks/tuned.py run FILE --out DIR [--window 1m] [--topics 20] [--ontology FILE]
"""

import html
import re

import numpy as np
import tomotopy
from peer import Classify, Tokens, Topic, run
from sklearn.feature_extraction import FeatureHasher
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from sklearn.naive_bayes import MultinomialNB

BATCH = 2000
SWEEPS = 100

_TOKEN = re.compile(r"https?://\S+|@\w+|(#?[^\W\d]\w+)")  # Links and mentions match as "".
_STOP_WORDS = ENGLISH_STOP_WORDS | {"rt", ""}


def clean(text: str) -> Tokens:
    return [token for token in _TOKEN.findall(html.unescape(text).lower()) if token not in _STOP_WORDS]


def new_classifier(classes: list[str]) -> Classify:
    hasher, model = FeatureHasher(1 << 18, input_type="string", alternate_sign=False), MultinomialNB()

    def classify(texts: list[Tokens], labels: list[str | None]) -> list[str | None]:
        answers: list[str | None] = []
        for start in range(0, len(texts), BATCH):
            counts, given = hasher.transform(texts[start : start + BATCH]), labels[start : start + BATCH]
            answers += model.predict(counts).tolist() if hasattr(model, "classes_") else [None] * len(given)
            if taught := [row for row, label in enumerate(given) if label]:
                with np.errstate(divide="ignore"):  # A class may have had no post yet.
                    model.partial_fit(counts[taught], [given[row] for row in taught], classes)
        return answers

    return classify


def mine(texts: list[Tokens], count: int) -> tuple[list[Topic], list[int | None]]:
    model = tomotopy.LDAModel(k=count, min_df=2, seed=0)
    for text in filter(None, texts):
        model.add_doc(text)
    model.train(0, workers=1)
    if not model.num_words:
        return [], [None] * len(texts)
    model.train(SWEEPS, workers=1)
    best = (int(np.argmax(document.get_topic_dist())) for document in model.docs)
    topics = [dict(model.get_topic_words(topic, 100)) for topic in range(count)]
    return topics, [next(best) if text else None for text in texts]


if __name__ == "__main__":
    run(clean, new_classifier, mine)

"""Association keyword sets against mlxtend's, and relations against a plain co-occurrence graph.

    python benchmarks/relations.py labelled-posts.jsonl

The posts are mined as one window. Two topics are of a kind if their commonest labels end in the same word,
as 2013_Alberta_floods and 2013_Manila_floods do.
"""

import sys
import timeit
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
import polars as pl
from mlxtend.frequent_patterns import apriori, fpgrowth

from topicstorm.insights.documents import DOCUMENT_KEYWORDS, Documents, as_documents
from topicstorm.insights.keyword_sets import CONFIDENCE, SUPPORT, association_sets
from topicstorm.insights.relations import relate
from topicstorm.mining.model import assign_topics
from topicstorm.mining.window import MiningState, draw_sample, mine_window
from topicstorm.settings import Task
from topicstorm.sources.files import read_files
from topicstorm.text.clean import clean


def ours(documents: Documents) -> set[frozenset[int]]:
    levels = association_sets(documents.bits, documents.topics, documents.sizes)
    return {frozenset(members) for level in levels for members in level.members.tolist()}


def theirs(method, tables: list[pd.DataFrame]) -> set[frozenset[int]]:
    """Frequent sets, then the weakest rule of each: far less work than mlxtend's own association_rules."""
    found = set()
    for table in tables:
        frequent = method(table, min_support=SUPPORT, use_colnames=True)
        support = dict(zip(frequent["itemsets"], frequent["support"] * len(table), strict=True))
        for words, holders in support.items():
            if round(holders) / round(max(support[frozenset([word])] for word in words)) >= CONFIDENCE:
                found.add(frozenset(map(int, words)))
    return found


def compare_speed(documents: Documents) -> None:
    used = np.unpackbits(documents.bits.view(np.uint8), axis=1).astype(bool)
    keywords = [np.flatnonzero(documents.topics == topic) for topic in range(len(documents.sizes))]
    tables = [
        pd.DataFrame(used[rows, :size].T, columns=list(map(str, rows)))
        for rows, size in zip(keywords, documents.sizes, strict=True)
        if len(rows)
    ]
    searches = {"topicstorm": partial(ours, documents)}
    searches |= {method.__name__: partial(theirs, method, tables) for method in (apriori, fpgrowth)}
    seconds = {name: min(timeit.repeat(search, number=1)) for name, search in searches.items()}
    for name, search in searches.items():
        same = "the same" if search() == ours(documents) else "DIFFERENT"
        ratio = seconds[name] / seconds["topicstorm"]
        print(f"{name:10} {len(search()):6,} sets, {same} {seconds[name] * 1000:8.1f} ms {ratio:6.1f}")


def main() -> None:
    sample = draw_sample(clean(pl.concat(batch.posts for batch in read_files(sys.argv[1:]))))
    model = mine_window(Task(), MiningState(), sample)[1]
    assignment = assign_topics(model, sample)[0]
    documents = as_documents(model, sample, assignment)
    compare_speed(documents)

    topics = range(len(model))
    labels = [sample["label"].filter(assignment == topic).mode().min() for topic in topics]
    kinds = [label.lower().rpartition("_")[2].removesuffix("s") for label in labels]
    relations = relate(documents, list(map(str, topics)))[1]
    keywords = [set(terms[:DOCUMENT_KEYWORDS]) - {0} for terms in model.keywords.terms.tolist()]
    texts = [set(terms) for terms in sample["terms"].to_list()]
    holders = [{text for text, terms in enumerate(texts) if terms & own} for own in keywords]
    pairs = list(combinations(topics, 2))
    graphs = {
        "relations": {tuple(map(int, relation.topics)) for relation in relations},
        "a keyword in common": {(a, b) for a, b in pairs if keywords[a] & keywords[b]},
        "keywords co-occur": {(a, b) for a, b in pairs if holders[a] & holders[b]},
    }
    alike = {(a, b) for a, b in pairs if kinds[a] == kinds[b]}
    print(f"\n{len(model)} topics make {len(pairs)} pairs, {len(alike)} of them of a kind")
    for name, edges in graphs.items():
        print(f"{name:20} {len(edges):5} pairs, {len(edges & alike):4} of a kind")
    for relation in relations:
        print(" ", *(labels[int(topic)] for topic in relation.topics), relation.words)


if __name__ == "__main__":
    main()

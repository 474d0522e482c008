"""The BERTopic peer: BERTopic on its default settings, fitted to each window. It does not classify.

    pip install '.[encoder]' umap-learn hdbscan pandas tqdm && pip install --no-deps bertopic
    python benchmarks/bertopic_peer.py run FILE --out DIR [--window 1d]

Its default model, all-MiniLM-L6-v2, runs quantised on ONNX Runtime, as for `--encoder minilm`. That spares
installing PyTorch.
"""

from bertopic import BERTopic
from peer import Classify, Tokens, Topic, run

from topicstorm.text.encoder import load_encoder

LEAST_TEXTS = 20  # UMAP fails on a handful.


def new_classifier(_: list[str]) -> Classify:
    return lambda texts, _: [None] * len(texts)


def mine(texts: list[Tokens], _: int) -> tuple[list[Topic], list[int | None]]:
    """It finds the count itself."""
    if len(texts) < LEAST_TEXTS:
        return [], [None] * len(texts)
    documents, model = [" ".join(text) for text in texts], BERTopic()
    model.umap_model.random_state = 0
    found, _ = model.fit_transform(documents, load_encoder("minilm").encode(documents))
    topics = [dict(model.get_topic(topic)) for topic in range(max(found) + 1)]
    return topics, [topic if topic >= 0 else None for topic in found]


if __name__ == "__main__":
    run(str.split, new_classifier, mine)

"""The stock peer: the usual libraries, used as their tutorials show.

nltk's TweetTokenizer and Snowball stemmer, river's MultinomialNB a post at a time, and gensim's LdaModel at
one pass a window. `clean` and `predict_then_learn` are its stages for one post.

    python benchmarks/stock.py run FILE --out DIR [--window 1m] [--topics 20] [--ontology FILE]
"""

from collections import Counter
from collections.abc import Callable

from gensim.corpora import Dictionary
from gensim.models import LdaModel
from gensim.parsing.preprocessing import STOPWORDS
from nltk.stem import SnowballStemmer
from nltk.tokenize import TweetTokenizer
from river.naive_bayes import MultinomialNB

_tokenize = TweetTokenizer(preserve_case=False, strip_handles=True).tokenize
_stem = SnowballStemmer("english").stem
_STOP_WORDS = STOPWORDS | {"rt"}


def clean(text: str) -> list[str]:
    """A post's hashtags, and the stems of its words."""
    return [
        token if token[0] == "#" else _stem(token)
        for token in _tokenize(text)
        if len(token) > 1 and (token[0] == "#" or token.isalpha()) and token not in _STOP_WORDS
    ]


def predict_then_learn(model: MultinomialNB, terms: list[str], label: str | None) -> str | None:
    counts = Counter(terms)
    answer = model.predict_one(counts)
    if label:
        model.learn_one(counts, label)
    return answer


def new_classifier(_classes: list[str]) -> Callable[[list[list[str]], list[str | None]], list[str | None]]:
    model = MultinomialNB()
    return lambda texts, labels: [
        predict_then_learn(model, *post) for post in zip(texts, labels, strict=True)
    ]


def mine(texts: list[list[str]], count: int) -> tuple[list[dict[str, float]], list[int | None]]:
    """A window's topics, and each post's."""
    vocabulary = Dictionary(texts)
    vocabulary.filter_extremes(no_below=2, no_above=1)
    if not len(vocabulary):
        return [], [None] * len(texts)
    corpus = [vocabulary.doc2bow(text) for text in texts]
    # gensim would otherwise spend time on a perplexity that nobody reads.
    model = LdaModel(corpus, count, vocabulary, passes=1, eval_every=None, random_state=0)
    best = model.inference(corpus)[0].argmax(1).tolist()
    topics = [dict(model.show_topic(topic, 100)) for topic in range(count)]
    return topics, [topic if bag else None for topic, bag in zip(best, corpus, strict=True)]


if __name__ == "__main__":
    from peer import run

    run(clean, new_classifier, mine)

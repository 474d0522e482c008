"""gensim's online LDA from a random start: the published method, kept as the reference."""

import numpy as np

from topicstorm.mining.corpus import Corpus
from topicstorm.mining.matrix import Floats
from topicstorm.settings import Task

DEFAULT_TOPICS = 20
PASSES = 3


def mine(task: Task, corpus: Corpus) -> Floats:
    from gensim.matutils import Sparse2Corpus
    from gensim.models import LdaModel

    model = LdaModel(
        Sparse2Corpus(corpus.counts, documents_columns=False),
        num_topics=task.topics or DEFAULT_TOPICS,
        id2word={term: str(term) for term in range(len(corpus.vocabulary))},
        alpha=task.alpha or "symmetric",
        eta=task.beta,
        passes=PASSES,
        eval_every=None,
        random_state=0,
    )
    return np.asarray(model.state.sstats, np.float32)

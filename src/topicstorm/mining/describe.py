"""Topics as an analyst reads them."""

from collections import Counter

import numpy as np

from topicstorm.mining.matrix import Labels
from topicstorm.mining.model import TopicModel
from topicstorm.posts import Posts, flatten
from topicstorm.results import Example, Topic
from topicstorm.settings import Task


def describe_topics(
    task: Task, model: TopicModel, ids: list[str], posts: Posts, assignment: Labels
) -> list[Topic]:
    """The window's topics, largest first. `posts` are all of its posts, in (time, id) order."""
    topics = []
    for index, topic in enumerate(ids):
        own = posts.filter(assignment == index)
        read = own.unique("fingerprint", keep="first", maintain_order=True).head(200)
        spellings = dict(zip(*(flatten(read[name])[0].to_list() for name in ("terms", "words")), strict=True))
        best = model.vocabulary[np.argsort(-model.weights[index] * model.idf, kind="stable")[:200]]
        words = [spellings[term] for term in best.tolist() if term in spellings][: task.keywords]
        topics.append(
            Topic(
                topic=topic,
                name=", ".join(words[:3]),
                words=words,
                phrases=[],
                hashtags=[tag for tag, _ in Counter(flatten(read["hashtags"])[0]).most_common(5)],
                posts=len(own),
                texts=own["fingerprint"].n_unique(),
                authors=own["author"].drop_nulls().n_unique() or None,
                classes=dict(Counter(own["class"].drop_nulls()).most_common()),
                examples=[Example(*row) for row in read.select("id", "text").head(3).rows()],
            )
        )
    return sorted(topics, key=lambda topic: -topic.posts)
